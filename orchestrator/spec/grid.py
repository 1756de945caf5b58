"""Expands a spec's axes into cells, each with its own settings and its baseline."""

import json
import logging
import math
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

from ...datasets.errors import InputError
from .axes import STANDARD_AXES, Axes, Filter, axis_values, cell_filter, matches
from .file import check_spec, flatten, with_changes
from .settings import CELL_SECTIONS, MAX_BASELINES, Spec, as_list
from .tasks import Task, resolve_task

MAX_CELLS = 10_000
_DEFAULT_AXES = {"pretrain": ["none"], "task": [], "size": ["all"], "tags": [None], "seed": [1]}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GridCell:
    axes: Axes
    changes: dict[str, Any]
    """The dotted settings that its axes and overrides give it."""
    spec: Spec
    task: Task


@dataclass(frozen=True)
class Grid:
    spec: Spec
    cells: list[GridCell]
    against: list[Axes]
    baselines: list[tuple[int | None, ...]]
    """For each cell and each of `against`, the index of the cell that it is tested against."""
    asked: list[Axes]
    """The baselines of the findings: by default, the first value of each axis that tells methods apart."""


def _check_cell_setting(place: str, dotted: str, also: str = "") -> None:
    section, dot, _ = dotted.partition(".")
    if not dot or section not in CELL_SECTIONS:
        raise InputError(f"{place}: `{dotted}` is not {also}a dotted setting under {', '.join(CELL_SECTIONS)}.")


def _axes(spec: Spec) -> Filter:
    axes: Filter = dict(_DEFAULT_AXES)
    for axis, values in flatten(spec.sweep).items():
        if axis not in STANDARD_AXES:
            _check_cell_setting("sweep", axis, f"one of {', '.join(STANDARD_AXES)}, nor ")
        axes[axis] = axis_values("sweep", axis, values)
    if not axes["task"]:
        raise InputError("sweep.task: is required. Give a direction, such as ja-en, or a name from `tasks`.")
    if (cells := math.prod(map(len, axes.values()))) > MAX_CELLS:
        raise InputError(f"sweep: has {cells:,} cells; the limit is {MAX_CELLS:,}.")
    return axes


def _overrides(spec: Spec, axes: Filter) -> list[tuple[Filter, dict[str, Any]]]:
    overrides = []
    for index, override in enumerate(spec.overrides):
        changes = flatten(override.set)
        for dotted in changes:
            _check_cell_setting(f"overrides.{index}.set", dotted)
            if dotted in axes:
                raise InputError(
                    f"overrides.{index}.set: `{dotted}` is an axis, and the table would show another value."
                )
        overrides.append((cell_filter(f"overrides.{index}.where", override.where, axes), changes))
    return overrides


def _first_methods(axes: Filter, cells: list[GridCell]) -> Axes:
    def is_method(axis: str) -> bool:
        return axis not in ("task", "size") and not axis.endswith("seed") and not axis.startswith("scoring.")

    return {axis: cells[0].axes[axis] for axis, values in axes.items() if len(values) > 1 and is_method(axis)}


def _against(spec: Spec, axes: Filter, cells: list[GridCell]) -> list[Axes]:
    if spec.compare.against is None:
        first = _first_methods(axes, cells)
        return [{axis: value for axis, value in first.items() if axis in STANDARD_AXES} or first]
    baselines: list[Axes] = []
    for written in filter(None, as_list(spec.compare.against)):
        wanted = cell_filter("compare.against", written, axes)
        for against in (dict(zip(wanted, values, strict=True)) for values in product(*wanted.values())):
            if not any(against.items() <= cell.axes.items() for cell in cells):
                raise InputError(f"compare.against: no cell of the sweep has {against}.")
            baselines += [] if against in baselines else [against]
    if len(baselines) > MAX_BASELINES:
        raise InputError(f"compare.against: has {len(baselines)} baselines; the limit is {MAX_BASELINES}.")
    return baselines or [{}]


def _baselines(cells: list[GridCell], against: Axes, axes: Filter) -> list[int | None]:
    def identity(values: Axes) -> tuple[Any, ...]:
        return tuple(values[axis] for axis in axes if axes[axis] != [None])  # default tags follow from the task

    index_of = {identity(cell.axes): index for index, cell in enumerate(cells)}
    found = [index_of.get(identity(cell.axes | against)) for cell in cells]
    return [None if baseline == index else baseline for index, baseline in enumerate(found)]


def expand(written: dict[str, Any]) -> Grid:
    spec = check_spec(written)
    axes = _axes(spec)
    overrides = _overrides(spec, axes)
    excluded = [cell_filter(f"exclude.{index}", match, axes) for index, match in enumerate(spec.exclude)]

    @cache
    def changed(changes: str) -> Spec:
        return check_spec(with_changes(written, json.loads(changes)))

    cells, everything = [], []
    for values in product(*axes.values()):
        cell = dict(zip(axes, values, strict=True))
        if cell["tags"] is None:
            cell["tags"] = "none" if len(resolve_task(spec, cell["task"]).targets) == 1 else "Target"
        everything.append(cell)
        if any(matches(cell, match) for match in excluded):
            continue
        changes = {axis: value for axis, value in cell.items() if axis not in STANDARD_AXES}
        for where, override in overrides:
            changes |= override if matches(cell, where) else {}
        cell_spec = changed(json.dumps(changes, default=str))
        cells.append(GridCell(cell, changes, cell_spec, resolve_task(cell_spec, cell["task"])))
    if not cells:
        raise InputError("exclude: leaves no cell to run.")
    for section, filters in (("exclude", excluded), ("overrides", [where for where, _ in overrides])):
        for index, match in enumerate(filters):
            if not any(matches(cell, match) for cell in everything):
                log.warning("%s.%d matches no cell", section, index)
    against = _against(spec, axes, cells)
    baselines = list(zip(*(_baselines(cells, values, axes) for values in against), strict=True))
    return Grid(
        spec, cells, against, baselines, [_first_methods(axes, cells)] if spec.compare.against is None else against
    )
