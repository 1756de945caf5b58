"""`mtsweep parse`: Japanese lines in, a JSON line out for each."""

import json
import logging
import shutil
import time
from collections.abc import Iterable, Iterator
from itertools import batched
from typing import IO

from ...datasets.bunsetsu.parse import Parse
from ...datasets.bunsetsu.parsers import check_unparsed, parse_from_row, parser_version, shared_parser
from ...datasets.errors import InputError
from ...datasets.formats.reading import Reading
from ...datasets.settings import DataSettings
from ...datasets.text import SHARD_LINES
from ..corpora.files import SourceFile
from ..graph.graph import Graph
from ..graph.job import REPORT_SECONDS
from ..planning.plan import Plan
from ..planning.planner import origins
from ..results.history import History
from ..results.keeper import Keeper
from ..results.monitor import Monitor
from ..running.on_ray import on_ray
from ..running.scheduler import Scheduler
from ..steps import japanese
from ..steps.reading import Read
from ..store.integrity import file_digest
from ..store.store import Store

Block = list[tuple[str, Parse | None]]

log = logging.getLogger(__name__)


def parse_here(blocks: Iterable[list[str]], data: DataSettings, heads: bool) -> Iterator[Block]:
    parser_version(data.parser, data.knp)  # refuses a broken parser before waiting for input
    for lines in blocks:
        yield list(zip(lines, shared_parser(data.parser, data.knp).parse(lines, heads), strict=True))


def parse_on_ray(
    stream: IO[bytes], data: DataSettings, heads: bool, out: str, cpus: int | None, address: str | None
) -> Iterator[Block]:
    """Takes the same steps as a sweep, so that either can use the shards that the other has finished."""
    parser_version(data.parser, data.knp)
    store, graph, name = Store(out), Graph(), "standard input"
    with (history := History(store)).writing():
        with (copy := store.out / "store" / name).open("wb") as file:
            shutil.copyfileobj(stream, file)
        try:
            if not (size := copy.stat().st_size):
                return
            source = SourceFile(file_digest(copy), Reading(), name, str(copy))
            text = graph.add(Read(label=name, sources=[source]))
            parsed = graph.add(step := japanese.Parse.of(text, name, data, heads, size))
            with on_ray(store, None, [step], cpus, address) as executor:
                scheduler = Scheduler(graph, store, executor)
                keeper = Keeper(
                    history, Plan(name="mtsweep parse", nodes=graph.nodes, origins=origins(graph)), scheduler.state
                )
                scheduler.observers.append(Monitor(keeper.now, [], keeper.save).tick)
                with keeper:  # whose table has `clean` keep the shards
                    scheduler.run([], with_files=[text, parsed], strict=True)
        finally:
            copy.unlink()
    if cause := keeper.sweep.failure([parsed]):
        raise InputError(cause)
    rows = keeper.sweep[parsed].ragged()
    parses = (parse_from_row(rows[line]) for line in range(len(rows)))
    yield from map(list, batched(zip(keeper.sweep[text], parses, strict=True), SHARD_LINES, strict=False))


def as_json(blocks: Iterable[Block], max_unparsed: float) -> Iterator[list[str]]:
    """`bunsetsu` and `heads` are null for a line that is blank or cannot be parsed."""
    sentences = unparsed = 0
    next_report = time.monotonic() + REPORT_SECONDS
    for block in blocks:
        yield [
            json.dumps(
                {"text": line, "bunsetsu": parse and parse.bunsetsu(line), "heads": parse and parse.heads},
                ensure_ascii=False,
            )
            for line, parse in block
        ]
        outcomes = [parse for line, parse in block if line.strip()]
        sentences, unparsed = sentences + len(outcomes), unparsed + outcomes.count(None)
        if time.monotonic() > next_report:
            next_report = time.monotonic() + REPORT_SECONDS
            log.info("%s sentences so far", f"{sentences:,}")
    check_unparsed("standard input", unparsed, sentences, max_unparsed)
    if unparsed:
        log.warning("%s of %s sentences could not be parsed.", f"{unparsed:,}", f"{sentences:,}")
