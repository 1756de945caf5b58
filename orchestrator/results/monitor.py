"""Logs a run's progress."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from ..graph.job import REPORT_SECONDS
from ..planning.plan import Cell
from .forecast import Forecast, duration
from .table import Sweep

log = logging.getLogger(__name__)


class Monitor:
    """`now` gives the sweep as it stands. `on_change` is called when one of the `cells` has ended."""

    def __init__(self, now: Callable[[], Sweep], cells: Sequence[Cell], on_change: Callable[[], None]) -> None:
        sweep, wanted = now(), set(map(id, cells))
        self._now, self._on_change, self._total, self._steps = now, on_change, len(cells), sweep.plan.steps_for(cells)
        self._open = {
            label: cell
            for label, cell in zip(sweep.plan.labels if cells else (), sweep.plan.cells, strict=True)
            if id(cell) in wanted and sweep.missing(cell.last_steps)
        }
        self._steps = self._steps or list(sweep.nodes)
        self._next_look, self._next_report = 0.0, time.monotonic() + REPORT_SECONDS

    def tick(self) -> None:
        if (start := time.monotonic()) < self._next_look:
            return
        with suppress(OSError):  # the trials can outlast a passing fault of the storage
            self.look()
            if start >= self._next_report:
                self._next_report = start + REPORT_SECONDS
                self._report()
        self._next_look = time.monotonic() + max(1, 20 * (time.monotonic() - start))

    def look(self) -> None:
        sweep, before = self._now(), len(self._open)
        for label, cell in list(self._open.items()):
            if sweep.status(cell.last_steps) != "missing":
                del self._open[label]
                log.info("[%d/%d] %s: %s", self._total - len(self._open), self._total, label, _outcome(sweep, cell))
        if len(self._open) < before:
            self._on_change()

    def _report(self) -> None:
        now = Forecast(self._now(), self._steps, live=True)
        line = f"{len(self._steps) - len(now.todo)} of {len(self._steps)} steps ended"
        if now.measured or now.parsing():
            line += f", about {duration(now.time_left())} left"
        log.info("%s", f"{line}. Running: {now.at_work()}" if now.running else line)


def _outcome(sweep: Sweep, cell: Cell) -> str:
    if cause := sweep.failure(cell.last_steps):
        return f"FAILED: {cause}"
    main = sweep.plan.metrics[0]
    scores = (
        f"{test.name} {sweep[test.scores[main.name]].score:.{main.decimals}f}" if test.scores else f"{test.name} n/a"
        for test in cell.evaluations
    )
    return f"{'synthetic-text ' if cell.settings['data.synthetic'] else ''}{main.title} {', '.join(scores)}"
