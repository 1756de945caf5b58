"""Declares a setting once: its default, meaning and bounds.

Settings are standard dataclasses, so that training needs no validation library. The metadata keys are those of
pydantic's `Field`, which lets the orchestrator check a spec and write its reference page from them.
"""

from dataclasses import MISSING, field
from typing import Any


def setting(default: Any, meaning: str, neutral: Any = MISSING, **bounds: float) -> Any:
    """A dataclass field. `default` may be a factory or `MISSING`; `bounds` are `ge`, `gt`, `le` and so on.

    A new setting names the `neutral` value at which the product works as it did without it. That value is left out of
    the keys of steps, so it must never change, though the default may.
    """
    metadata = {"description": meaning, "neutral": neutral, **bounds}
    if callable(default):
        return field(default_factory=default, metadata=metadata)
    return field(default=default, metadata=metadata)
