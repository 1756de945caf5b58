"""Checks a spec's `search` block, and says which cell each search tunes on."""

from dataclasses import fields
from typing import Any, get_args

from ...datasets.errors import InputError
from ...models.settings import TrainingSettings
from .axes import cell_filter, describe, matches
from .file import check, flatten
from .grid import Grid
from .settings import as_list

REDUCTION = 3
"""A third of the candidates go on from each budget, to one three times as large."""
_RANGES = ("range", "log_range")
_TUNABLE = ("learning_rate", "dropout", "label_smoothing", "batch_tokens", "warmup_steps", "max_steps")

Space = dict[str, dict[str, list[Any]]]
"""By the setting's name under `training`: its `choices`, or the ends of its `range` or `log_range`."""


def shares(rungs: int) -> list[float]:
    """Of a whole training."""
    return [REDUCTION ** float(rung + 1 - rungs) for rung in range(rungs)]


def rounded(value: float) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def is_whole_number(name: str) -> bool:
    return int in get_args(next(field.type for field in fields(TrainingSettings) if field.name == name))


def _dimension(dotted: str, written: Any) -> tuple[str, dict[str, list[Any]]]:
    place, (section, name, kind) = f"search.space.{dotted}", [*dotted.split(".", 2), "", ""][:3]
    if section != "training" or name not in _TUNABLE:
        raise InputError(f"{place}: a search tunes only {', '.join(f'training.{tunable}' for tunable in _TUNABLE)}.")
    if kind not in ("", *_RANGES) or not isinstance(written, list) or None in written:
        raise InputError(f"{place}: give a list of choices, {{range: [low, high]}} or {{log_range: [low, high]}}.")
    values = [getattr(check(TrainingSettings, {name: value}, "search.space.training."), name) for value in written]
    if kind and not (len(values) == 2 and values[0] < values[1] and (values[0] > 0 or kind == "range")):
        raise InputError(f"{place}: give the low end and then the high one, both above 0 in a log_range.")
    if len(set(values)) < 2:
        raise InputError(f"{place}: needs at least two choices.")
    return name, {kind or "choices": list(dict.fromkeys(values))}


def search_space(grid: Grid, written: dict[str, Any]) -> Space:
    dimensions = [_dimension(*item) for item in flatten(grid.spec.search.space).items()]
    if len(space := dict(dimensions)) < len(dimensions):
        raise InputError("search.space: give each setting one range, or one list of choices.")
    given = flatten({"training": written.get("training", {})}).keys() | {
        dotted for c in grid.cells for dotted in c.changes
    }
    if clash := given & {f"training.{name}" for name in space}:
        raise InputError(f"search.space: {min(clash)} is also set, or an axis. Leave it to one of them.")
    if not space and written.get("search", {}).keys() - {"space"}:
        raise InputError("search.space: name a setting to tune, as in `training.dropout: [0, 0.1, 0.3]`.")
    return space


def tuned_on(grid: Grid) -> list[int]:
    """For each cell, the index of the cell on which its settings are tuned."""
    search, axes = grid.spec.search, grid.cells[0].axes
    if unknown := set(as_list(search.per)) - axes.keys():
        raise InputError(f"search.per: `{min(unknown)}` is not an axis of this sweep, which has {', '.join(axes)}.")
    wanted = cell_filter("search.on", search.on, axes)
    # The recipes have different optimisers, so what is best for one says nothing of the other.
    recipes = [{"training.recipe": cell.spec.training.recipe} for cell in grid.cells]
    several = any(recipe != recipes[0] for recipe in recipes)
    groups = [
        describe({axis: cell.axes[axis] for axis in as_list(search.per)} | (recipe if several else {}))
        for cell, recipe in zip(grid.cells, recipes, strict=True)
    ]
    first: dict[str, int] = {}
    for index, (cell, group) in enumerate(zip(grid.cells, groups, strict=True)):
        if matches(cell.axes, wanted):
            first.setdefault(group, index)
    if without := set(groups) - first.keys():
        raise InputError(f"search.on: matches no cell{f' with {min(without)}' if min(without) else ''}.")
    return [first[group] for group in groups]
