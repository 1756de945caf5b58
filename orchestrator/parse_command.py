"""`mtsweep parse`: Japanese lines in, a JSON line out for each."""

import json
import logging
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import IO

from ..datasets.bunsetsu.parse import Parse
from ..datasets.bunsetsu.parsers import check_unparsed, parse_from_row, parser_version, shared_parser
from ..datasets.errors import InputError
from ..datasets.formats.reading import Reading
from ..datasets.ragged import Ragged
from ..datasets.settings import DataSettings
from ..datasets.text import shards, stored_lines
from .plan import Plan, SourceFile
from .planning.step_list import Steps
from .running.cluster import ray_session
from .running.progress import REPORT_SECONDS
from .state import State
from .storage.integrity import file_digest
from .store import Store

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
    store, steps = Store(out), Steps()
    with store.writing():
        with (copy := store.out / "store" / "standard input").open("wb") as file:
            shutil.copyfileobj(stream, file)
        try:
            read = steps.add_read("standard input", [SourceFile(str(copy), file_digest(copy))], [Reading()])
            parsed = steps.add_parse(read, data, heads)
            state = State(Plan("mtsweep parse", {}, steps.by_id, [], [], {}, 0, 0), store)
            store.save_plan(state.plan, show=False)  # so that `clean` keeps the shards
            if not copy.stat().st_size:
                return
            if missing := state.missing(steps.by_id):
                with ray_session(address, cpus):
                    from .running.nodes import check_nodes
                    from .running.preprocessing import Pool

                    if address:
                        check_nodes(store, [steps.by_id[parsed]])
                        with closing(Pool(state, tick=lambda: None, here=True)) as readers:
                            readers.run([read])
                    with closing(Pool(state, tick=lambda: None)) as pool:
                        pool.run(missing)
        finally:
            copy.unlink()
    if cause := state.snapshot().failure([parsed]):
        raise InputError(cause)
    rows = Ragged(state[parsed].folder)
    parses = (parse_from_row(rows[line]) for line in range(len(rows)))
    for shard in shards(state[read].folder):
        yield list(zip(stored_lines(shard), parses, strict=False))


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
