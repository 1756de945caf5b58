"""Users' own metrics, which a spec names as `module:function`, and all that their code needs to import."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from inspect import signature
from typing import Any

from ...datasets.errors import InputError
from ...objectives.plugins import blamed_on, load_plugin
from ..graph.digests import digest
from .averaged import Averaged

__all__ = ["metric"]

Function = Callable[..., Any]


@dataclass(frozen=True)
class _Declared:
    function: Function
    traits: dict[str, Any]

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.function(*arguments, **named)


def metric(
    function: Function | None = None,
    /,
    *,
    lower_is_better: bool = False,
    lowest: float | None = None,
    highest: float | None = None,
    decimals: int = 3,
    needs_sources: bool = True,
) -> Any:
    """Says more of a function of `(sources, outputs, references)` that returns a number for each output.

    `lowest` and `highest` bound a segment's score. Without `needs_sources`, its `sources` are None.
    """
    if not isinstance(lower_is_better, bool) or not isinstance(needs_sources, bool):
        raise TypeError("`lower_is_better` and `needs_sources` are True or False")
    if not isinstance(decimals, int) or decimals < 0:
        raise TypeError("`decimals` is a whole number, from 0")
    traits = {
        "lower_is_better": lower_is_better,
        "lowest": None if lowest is None else float(lowest),
        "highest": None if highest is None else float(highest),
        "decimals": decimals,
        "needs_sources": needs_sources,
    }
    if function is None:
        return lambda function: _Declared(function, traits)
    return _Declared(function, traits)


@dataclass(frozen=True, kw_only=True)
class PluginMetric(Averaged):
    source: str
    """A `PluginSource` as text: the user's modules travel with the metric, and are its key."""
    needs_sources: bool = True

    @property
    def _signature(self) -> str:
        return f"function:{self.name.replace(':', '.')}|code:{digest(self.source)[:16]}"

    def _scores(self, sources: list[str] | None, outputs: list[str], references: list[str]) -> Any:
        function = load_plugin(self.name, self.source)
        with blamed_on(self.name):
            found = function(sources, outputs, references)
            return list(found) if isinstance(found, Iterator) else found  # a generator's errors are the user's too


def plugin_metric(name: str, source: str) -> PluginMetric:
    """Imports the module, to learn what it declares, but calls nothing."""
    function = load_plugin(name, source)
    if not callable(function):
        raise InputError(f"{name} is no function. A metric is a function of (sources, outputs, references).")
    try:
        signature(function.function if isinstance(function, _Declared) else function).bind([], [], [])
    except TypeError:
        raise InputError(f"{name} must take three lists: (sources, outputs, references).") from None
    except ValueError:  # compiled, and does not say what it takes
        pass
    traits = function.traits if isinstance(function, _Declared) else {}
    return PluginMetric(name=name, title=name, source=source, **traits)
