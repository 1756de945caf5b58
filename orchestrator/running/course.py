"""The course of a run. All that can refuse the text is done before the first training starts."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from ..graph.outputs import Ref
from ..graph.step import Place
from ..planning.checks import Checks
from ..planning.plan import Cell
from ..planning.planner import Planned
from ..steps.reading import Read
from ..steps.search import Search
from .scheduler import Scheduler


class Course:
    """With `restore`, models whose files have been deleted are trained again."""

    def __init__(self, planned: Planned, cells: Sequence[Cell], scheduler: Scheduler, restore: bool = False) -> None:
        self._plan, self._graph, self._cells, self._restore = planned.plan, planned.graph, cells, restore
        self._scheduler, self._state = scheduler, scheduler.state
        self._checks = Checks(planned.plan, planned.graph, scheduler.state)
        self.steps = planned.plan.steps_for(cells)

    def forget_failures(self) -> int:
        """Failed steps are tried again. Returns the number of steps that are missing."""
        missing = [step_id for step_id in self.steps if not self._state.entry(step_id)]
        for step_id in missing:
            if key := self._state.key(step_id):
                with suppress(OSError):
                    self._state.store.set_failure(self._plan.nodes[step_id].kind, key, None)
        return len(missing)

    def _text_steps(self) -> list[Ref[Any]]:
        """Those that rest on no training."""
        early: dict[str, Ref[Any]] = {}
        for step in map(self._graph.steps.__getitem__, self.steps):
            trains = step.place in (Place.TRIAL, Place.GROUP) or isinstance(step, Search)
            if not trains and all(ref.id in early for ref in step.inputs):
                early[step.ref.id] = step.ref
        return list(early.values())

    def prepare_text(self, on_surveyed: Callable[[], None]) -> bool:
        """Raises `InputError` for text that cannot be used. False if a file could not be read for another cause."""
        plan, reads = self._plan, self._plan.all(Read)
        held_out = [text for corpus in plan.corpora if not corpus.clean for _, text in corpus.texts]
        self._scheduler.run(reads, with_files=held_out, strict=True)
        if self._state.missing(reads):
            return False
        self._checks.corpora()
        self._scheduler.run([pair.shared for pair in plan.dev_and_test], strict=True)
        self._checks.dev_against_test()
        self._scheduler.run(plan.corpus_steps, strict=True)
        on_surveyed()
        self._scheduler.run(self._text_steps(), strict=True)
        self._checks.parses()
        self._checks.test_lengths()
        return True

    def train_and_score(self) -> None:
        """The files that reports show are made again if they have been deleted. Those that take the space are not."""
        evaluations = [evaluation for cell in self._cells for evaluation in cell.evaluations]
        shown = [ref for evaluation in evaluations for ref in (evaluation.hypotheses, *evaluation.scores.values())]
        shown += [ref for cell in self._cells for repeat in cell.repeats for ref in repeat.last_steps]
        models = [cell.model for cell in self._cells] if self._restore else []
        self._scheduler.run([ref for cell in self._cells for ref in cell.with_repeats], with_files=[*shown, *models])
