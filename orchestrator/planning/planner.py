"""Turns a spec into its steps. Everything that can be refused without reading the corpora is refused here."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from ...datasets.errors import InputError
from ...datasets.language import same_language
from ..corpora.digests import Digests
from ..corpora.files import Finder
from ..graph.graph import Graph
from ..metrics.metric import Scale
from ..spec.axes import describe, short_names
from ..spec.file import read_spec
from ..spec.grid import Grid, expand
from ..spec.search_space import search_space, tuned_on
from ..spec.settings import ResourceSettings, Spec
from ..spec.tasks import languages_of
from ..steps.reading import Read
from ..store.store import Store
from .cell_planner import CellPlanner
from .corpora import Corpora
from .output_layers import narrow_outputs
from .plan import Corpus, DevAndTest, Origin, Plan
from .published import Published
from .repeats import with_repeats
from .text_planner import TextPlanner
from .users_code import UsersCode

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Planned:
    plan: Plan
    graph: Graph
    store: Store
    digests: Digests
    resources: ResourceSettings


def origins(graph: Graph) -> dict[str, Origin]:
    return {
        read.ref.id: Origin([file.path for file in read.sources], [file.digest for file in read.sources], read.limit)
        for read in graph.all(Read)
    }


def _check_tokenisers(spec: Spec) -> None:
    declared = sorted(
        {code for pair in spec.data.parallel for code in languages_of(pair)} | spec.data.monolingual.keys()
    )
    for code in spec.scoring.tokenize if isinstance(spec.scoring.tokenize, dict) else ():
        if not any(same_language(code, language) for language in declared):
            raise InputError(f"scoring.tokenize: '{code}' is none of {', '.join(declared)}.")


def _scales(grid: Grid, users: UsersCode) -> list[Scale]:
    first, *others = (
        [metric.scale for metric in users.metrics(cell.spec.scoring, cell.task.targets[0])] for cell in grid.cells
    )
    if any(scales != first for scales in others):
        raise InputError("scoring: `metric` and `also` must be the same in all cells, and so cannot be axes.")
    return first


def _cell_planners(
    grid: Grid, folder: Path, digests: Digests, users: UsersCode, graph: Graph
) -> tuple[list[CellPlanner], list[Corpus], list[DevAndTest]]:
    finder = cache(lambda root: Finder(root, folder, digests))
    tasks = list({repr(cell.task): cell.task for cell in grid.cells}.values())
    texts: dict[str, TextPlanner] = {}
    planners, corpora, dev_and_test, unused = [], {}, {}, {}
    labels = short_names([cell.axes for cell in grid.cells])
    for cell, label, narrow in zip(grid.cells, labels, narrow_outputs(grid.cells), strict=True):
        data = cell.spec.data
        if (described := repr(data)) not in texts:
            found = Corpora(data, tasks, finder(data.root), graph)
            texts[described] = TextPlanner(data, found, graph)
            variant = describe({name: value for name, value in cell.changes.items() if name.startswith("data.")})
            for corpus in found.all:
                corpora.setdefault(repr(corpus), replace(corpus, variant=variant))
            dev_and_test |= dict.fromkeys(found.dev_and_test())
            unused |= dict.fromkeys(found.unused)
        _check_tokenisers(cell.spec)
        planners.append(CellPlanner(cell, label, texts[described], graph, users, narrow))
    if unused:
        log.info("Left out, since no task of the sweep uses it: %s.", ", ".join(unused))
    return planners, list(corpora.values()), list(dev_and_test)


def plan_sweep(path: str | Path, out: str | Path, changes: Mapping[str, Any] | None = None) -> Planned:
    """Writes nothing in `out`."""
    changes = dict(changes or {})
    written, store, graph = read_spec(Path(path), changes), Store(out), Graph()
    grid, digests = expand(written), Digests(store)
    spec, published = grid.spec, Published(grid.spec.published, grid.cells[0].axes)
    users = UsersCode(folder := Path(path).absolute().parent, digests.of)
    planners, corpora, dev_and_test = _cell_planners(grid, folder, digests, users, graph)
    space, tuned = search_space(grid, written), tuned_on(grid)
    searches = {index: planners[index].search(space, spec.search) for index in dict.fromkeys(tuned)} if space else {}
    cells = [
        planner.cell(searches.get(index), baselines, published)
        for planner, index, baselines in zip(planners, tuned, grid.baselines, strict=True)
    ]
    published.check_all_used(changes)
    plan = Plan(
        name=spec.name,
        nodes=graph.nodes,
        origins=origins(graph),
        spec=written,
        changes=changes,
        corpora=corpora,
        dev_and_test=dev_and_test,
        cells=with_repeats(grid, cells, planners, graph),
        metrics=_scales(grid, users),
        against=grid.against,
        asked=grid.asked,
        compare=spec.compare,
        tracking_uri=spec.tracking.uri,
        published_source=spec.published.source,
        differences=spec.published.differences,
    )
    return Planned(plan, graph, store, digests, spec.resources)
