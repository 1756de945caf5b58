"""Adds to a sweep that names no seeds the few repeated trainings that show how much its runs vary."""

from collections.abc import Sequence
from dataclasses import replace

from ..graph.graph import Graph
from ..spec.axes import SEED_AXES
from ..spec.file import flatten
from ..spec.grid import Grid
from ..statistics.repeats import Training, choose_repeats
from .cell_planner import CellPlanner
from .plan import Cell


def _wants_repeats(grid: Grid) -> bool:
    names_seeds = flatten(grid.spec.sweep).keys() & set(SEED_AXES)
    return grid.spec.compare.test == "runs" and any(grid.asked) and not names_seeds


def _trainings(cells: Sequence[Cell], graph: Graph) -> list[Training]:
    trainings: dict[str, Training] = {}
    for cell in cells:
        name, start = cell.training.id, cell.pretraining and cell.pretraining.id
        pools = {cell.pool(evaluation) for evaluation in cell.evaluations if evaluation.scores}
        if name in trainings:
            pools |= set(trainings[name].pools)
        start_cost = graph.nodes[start].cost.work if start else 0
        trainings[name] = Training(name, sorted(pools, key=str), graph.nodes[name].cost.work, start, start_cost)
    return list(trainings.values())


def with_repeats(grid: Grid, cells: list[Cell], planners: Sequence[CellPlanner], graph: Graph) -> list[Cell]:
    if not _wants_repeats(grid):
        return cells
    chosen = choose_repeats(_trainings(cells, graph), len({cell.pretraining for cell in cells}) > 1)
    on_new_start = {name for names in chosen.pretrainings.values() for name in names}
    found = []
    for cell, planner in zip(cells, planners, strict=True):
        new_starts = [False] * chosen.trainings.get(cell.training.id, 0)
        if cell.training.id in on_new_start:
            new_starts.append(True)
        seeds = enumerate(new_starts, cell.axes["seed"] + 1)
        found.append(replace(cell, repeats=[planner.repeat(cell.search, *seeded) for seeded in seeds]))
    return found
