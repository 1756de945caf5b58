"""Axis values: one spelling for each, and matching cells by them."""

import re
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from typing import Any

from ...datasets.errors import InputError
from ...objectives.settings import COMBINATIONS
from ...objectives.tags import SCHEMES
from .file import flatten
from .settings import as_list

Axes = dict[str, Any]
Filter = dict[str, list[Any]]

SEED_AXES = ("seed", "pretraining.seed")
"""Their values are repetitions of one experiment."""
_UNITS = {"M": 1_000_000, "K": 1000, "": 1}


def is_plugin(name: str) -> bool:
    return bool(re.fullmatch(r"\w+(\.\w+)*:\w+", name))


def _one_of(value: Any, names: Collection[str]) -> str:
    if is_plugin(str(value).strip()):
        return str(value).strip()
    for name in names:
        if name.casefold() == str(value).strip().casefold():
            return name
    raise ValueError(f"choose from {', '.join(names)}, or name your own as module:name")


def _pretrain(value: Any) -> str:
    if str(value).casefold() == "none":
        return "none"
    parts = {_one_of(re.sub(r"(?i)^\s*brss\s*$", "BRSS.F", part), COMBINATIONS) for part in str(value).split("+")}
    return "+".join([*(name for name in COMBINATIONS if name in parts), *sorted(parts - COMBINATIONS.keys())])


def size_in_pairs(size: Any) -> int | None:
    """None for `all`."""
    if str(size).casefold() == "all":
        return None
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([KM]?)", str(size).upper())
    pairs = Decimal(match[1]) * _UNITS[match[2]] if match else Decimal(0)
    if pairs < 1 or pairs != int(pairs) or (re.fullmatch(r"[\d.]*\.\d*", str(size)) and pairs < 1000):  # 3.000
        raise ValueError("give a whole number, such as 3000, 3K or 1M, or `all`")
    return int(pairs)


def count_setting(place: str, value: Any) -> int | None:
    """A setting that is spelt as sizes are. None if it is unset or `all`."""
    try:
        return None if value is None else size_in_pairs(value)
    except ValueError as error:
        raise InputError(f"{place}: {value!r} is not understood: {error}.") from None


def _size(value: Any) -> str:
    pairs = size_in_pairs(value)
    if pairs is None:
        return "all"
    return next(f"{pairs // unit}{letter}" for letter, unit in _UNITS.items() if pairs % unit == 0)


def _seed(value: Any) -> int:
    if not str(value).isdecimal() or int(value) >= 2**32:
        raise ValueError("a seed is a whole number from 0 to 2^32 - 1")
    return int(value)


STANDARD_AXES: dict[str, Callable[[Any], Any]] = {
    "pretrain": _pretrain,
    "task": str,
    "size": _size,
    "tags": lambda value: _one_of(value, SCHEMES),
    "seed": _seed,
}


def axis_values(place: str, axis: str, written: Any) -> list[Any]:
    """The values written for an axis, each in its one spelling, and each once."""
    values = []
    for value in as_list(written):
        try:
            if isinstance(value, dict | list):
                raise ValueError("an axis takes single values")
            values.append(STANDARD_AXES[axis](value) if axis in STANDARD_AXES else value)
        except ValueError as error:
            raise InputError(f"{place}.{axis}: {value!r} is not understood: {error}.") from None
    if not values:
        raise InputError(f"{place}.{axis}: has no values.")
    return list(dict.fromkeys(values))


def cell_filter(place: str, written: Mapping[str, Any], axes: Collection[str]) -> Filter:
    flat = flatten(written)
    for axis in flat:
        if axis not in axes:
            raise InputError(f"{place}: `{axis}` is not an axis of this sweep, which has {', '.join(axes)}.")
    return {axis: axis_values(place, axis, values) for axis, values in flat.items()}


def matches(axes: Axes, wanted: Filter) -> bool:
    return all(axes[axis] in values for axis, values in wanted.items())


def describe(axes: Mapping[str, Any]) -> str:
    return " ".join(f"{axis}={value}" for axis, value in axes.items())


def varied(cells: list[Axes]) -> list[str]:
    """The axes in which these cells differ."""
    return [axis for axis in cells[0] if len({cell[axis] for cell in cells}) > 1]


def short_names(cells: list[Axes]) -> list[str]:
    """Each cell by the axes that tell it from the others."""
    axes = varied(cells) or ["task"]
    return [describe({axis: cell[axis] for axis in axes}) for cell in cells]
