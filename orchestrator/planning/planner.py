"""Turns a spec into its plan. Everything that can be refused without reading the corpora is refused here."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..corpora.digests import Digests
from ..corpora.files import Finder
from ..corpora.planner import Corpora
from ..plan import Plan
from .axes import describe, short_names
from .cell_planner import CellPlanner
from .grid import Grid
from .output_layers import narrow_outputs
from .plugin_files import plugin_source
from .published import Published
from .search_space import search_space, tuned_on
from .step_list import Steps
from .text_planner import TextPlanner


def make_plan(grid: Grid, written: dict[str, Any], folder: Path, digests: Digests, changes: Mapping[str, Any]) -> Plan:
    """`folder` holds the spec, and `changes` are those that `written` has had since it was read."""
    spec, steps = grid.spec, Steps()
    published = Published(spec.published, grid.cells[0].axes)
    texts: dict[str, TextPlanner] = {}
    finder = cache(lambda root: Finder(root, folder, digests))
    source_of = cache(partial(plugin_source, folder=folder))
    planners, corpora = [], {}
    tasks = list({repr(cell.task): cell.task for cell in grid.cells}.values())
    narrow = narrow_outputs(grid.cells)
    labels = short_names([cell.axes for cell in grid.cells])
    for cell, label, is_narrow in zip(grid.cells, labels, narrow, strict=True):
        own = cell.spec.data
        if (data := repr(own)) not in texts:
            texts[data] = TextPlanner(own, Corpora(own, tasks, finder(own.root), steps), steps)
            variant = describe({name: value for name, value in cell.changes.items() if name.startswith("data.")})
            for corpus in texts[data].corpora.all:
                corpora.setdefault(repr(corpus), replace(corpus, variant=variant))
        planners.append(CellPlanner(cell, label, texts[data], steps, source_of, is_narrow))
    space = search_space(grid, written)
    cells = [
        planner.cell(planners[tuned].search(space, spec.search) if space else None, baselines, published)
        for planner, tuned, baselines in zip(planners, tuned_on(grid), grid.baselines, strict=True)
    ]
    published.check_all_used(changes)
    return Plan(
        name=spec.name,
        spec=written,
        steps=steps.by_id,
        corpora=list(corpora.values()),
        cells=cells,
        against=grid.against[0],
        further_against=grid.against[1:],
        test=spec.compare.test,
        level=spec.compare.level,
        resamples=spec.compare.resamples,
        tracking_uri=spec.tracking.uri,
        published_source=spec.published.source,
        differences=published.differences(changes),
    )
