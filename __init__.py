"""One YAML file describes a machine-translation results table; one command fills it in.

The names here are those of `mtsweep.orchestrator.api`, which is imported only when one of them is used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .orchestrator.api import InputError, Translator, compare, load_results, plan, report, run

__all__ = ["InputError", "Translator", "compare", "load_results", "plan", "report", "run"]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("mtsweep")
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".orchestrator.api", __name__), name)
