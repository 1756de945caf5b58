"""How far a sweep is, and what the rest will cost."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..plan import TRAININGS
from ..state import Snapshot, State

USUAL_FLOPS = 45e9
"""What one core reaches in training, until this sweep has its own measure."""
REPORT_SECONDS = 30

log = logging.getLogger(__name__)


def duration(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 100
        else f"{seconds / 60:.0f} min"
        if seconds < 6000
        else f"{seconds / 3600:.1f} h"
    )


class Forecast:
    """`live` says that a run is at work, so that attempts under way are not the leavings of a dead one."""

    def __init__(self, state: Snapshot, steps: list[str], live: bool) -> None:
        plan, by_key = state.plan, state.store.running() if live else {}
        self._plan = plan
        self.todo = [step for step in state.missing(steps) if not state.failure([step])]
        keys = {step: state.key(plan.steps[step]) for step in self.todo}
        self.running: dict[str, dict[str, Any]] = {step: by_key[key] for step, key in keys.items() if key in by_key}
        measures = [(plan.steps[step].work * now["share"], now["seconds"]) for step, now in self.running.items()]
        measures += [
            (plan.steps[step].work, entry.manifest["seconds"]) for step in steps if (entry := state.entry(step))
        ]
        work, seconds = (sum(measure[part] for measure in measures if measure[0]) for part in (0, 1))
        self.measured = bool(seconds)
        self._rate = work / seconds if seconds else USUAL_FLOPS

    def seconds(self, step: str) -> float:
        """What is left of a step. Only trainings are counted."""
        return self._plan.steps[step].work * (1 - self.running.get(step, {"share": 0})["share"]) / self._rate

    def time_left(self) -> float:
        """With as many trials at a time as there are now."""
        trials = max(1, sum(self._plan.steps[step].kind in TRAININGS for step in self.running))
        left = [self.seconds(step) for step in self.todo]
        return max([sum(left) / trials, *left])

    def at_work(self) -> str:
        steps = [(self._plan.steps[step], now["share"]) for step, now in self.running.items()]
        return "; ".join(f"{step.kind} {step.label} {share:.0%}" for step, share in steps)


class Monitor:
    """Logs a run's progress. `on_change` is called when a cell has ended."""

    def __init__(self, state: State, steps: list[str], on_change: Callable[[], None]) -> None:
        self._state, self._steps, self._on_change = state, steps, on_change
        wanted = set(steps)
        cells = zip(state.plan.labels, state.plan.cells, strict=True)
        self._open = {label: cell for label, cell in cells if wanted.issuperset(cell.last_steps)}
        self._total = len(self._open)
        self._open = {label: cell for label, cell in self._open.items() if state.missing(cell.last_steps)}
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
        state, before = self._state.snapshot(), len(self._open)
        for label, cell in list(self._open.items()):
            if state.status(cell.last_steps) == "missing":
                continue
            del self._open[label]
            if cause := state.failure(cell.last_steps):
                outcome = f"FAILED: {cause}"
            else:
                scores = (f"{e.name} {state[e.score].info['bleu']:.1f}" for e in cell.evaluations)
                outcome = f"{'synthetic-text ' if cell.settings['data.synthetic'] else ''}BLEU {', '.join(scores)}"
            log.info("[%d/%d] %s: %s", self._total - len(self._open), self._total, label, outcome)
        if len(self._open) < before:
            self._on_change()

    def _report(self) -> None:
        now = Forecast(self._state.snapshot(), self._steps, live=True)
        line = f"{len(self._steps) - len(now.todo)} of {len(self._steps)} steps ended"
        if now.measured:
            line += f", about {duration(now.time_left())} left"
        log.info("%s", f"{line}. Running: {now.at_work()}" if now.running else line)
