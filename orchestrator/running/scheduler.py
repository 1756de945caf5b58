"""Releases each step once its inputs exist. An executor takes the tasks, and says how they ended."""

import heapq
import logging
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

from ...datasets.errors import InputError
from ..graph.graph import Graph
from ..graph.job import Failure, Journal, Machine
from ..graph.outputs import Output, Ref
from ..graph.step import Expansion, Place, Step
from ..store.entry import place_of
from ..store.state import Recall, State
from ..store.store import Store
from .tasks import Ended, Task, perform

RETRIES = 2

type Executor = Callable[[Scheduler], None]
"""Does the scheduler's tasks for as long as it is `busy`, and calls its `tick` as it goes."""

log = logging.getLogger(__name__)


class Scheduler:
    """A step is waiting for others, queued, running or ended. `observers` are called as time passes."""

    def __init__(
        self, graph: Graph, store: Store, executor: Executor | None = None, recall: Recall | None = None
    ) -> None:
        self._graph, self.executor = Graph(), executor or in_this_process
        self.observers: list[Callable[[], None]] = []
        self.released: list[Step[Any]] = []
        """Every step that has been given to a worker."""
        self.store, self.state = store, State(self._graph.nodes, store, recall)
        self._children: dict[str, list[str]] = defaultdict(list)
        for step in graph.steps.values():
            self._add(step)
        self._agenda: deque[str] = deque()  # to be looked at again
        self._waiters: dict[str, dict[str, None]] = defaultdict(dict)  # for each step, those that wait for it
        self._queues: dict[Place, list[tuple[float, int, str]]] = {place: [] for place in Place}
        self._released: dict[str, Step[Any]] = {}  # queued or running
        self._makers: dict[str, str] = {}  # by key, the released step that is to make it
        self._expansions: dict[str, Expansion | None] = {}
        self._part_of: dict[str, str] = {}
        self._done: set[str] = set()
        self._failures: dict[str, Failure] = {}
        self._files_needed: set[str] = set()
        self._deaths, self._order = Counter[str](), count()
        self._work_behind: dict[str, float] = {}
        self._strict = False

    def run(self, wanted: Iterable[Ref[Any]], with_files: Iterable[Ref[Any]] = (), strict: bool = False) -> None:
        """A failure stops only the steps that rest on it, unless it is bad input and the run is `strict`.

        A step whose files have been deleted counts as done, unless it is among `with_files` or another step reads it.
        """
        self._strict, whole = strict, [ref.id for ref in with_files]
        self._need_files(whole)
        self._agenda.extend([*(ref.id for ref in wanted), *whole])
        self._settle()
        if self.busy:
            self.executor(self)

    # For executors

    @property
    def busy(self) -> bool:
        return bool(self._released)

    def queued(self, *places: Place) -> int:
        return sum(len(self._queues[place]) for place in places)

    def take(self, *places: Place) -> Task | None:
        """The queued step with the most work behind it. In a trial, the steps that can follow it come too."""
        while queues := [self._queues[place] for place in places if self._queues[place]]:
            step_id = heapq.heappop(min(queues))[2]
            step = self._released[step_id]
            if all(ref.id in self._done for ref in step.reads):
                return self._task(step)
            self._withdraw(step_id)  # an input has been made again, with other content
            self._settle()
        return None

    def finish(self, task: Task, ended: Ended) -> None:
        for step in task.steps:
            outcome = ended.get(step.ref.id)
            if isinstance(outcome, str) and not self.store.wait_for(step.kind, outcome):
                outcome = Failure("its result does not show on the driver's node")
            self._conclude(step.ref.id, outcome)
        self._settle()

    def lose(self, task: Task, cause: str) -> None:
        """Its worker has died. The step that it was at is tried again, a few times."""
        for step in task.steps:
            self._withdraw(step.ref.id)
        if unfinished := next((step for step in task.steps if not self._is_whole(step.ref.id)), None):
            self._deaths[step_id := unfinished.ref.id] += 1
            if self._deaths[step_id] > RETRIES:
                self._fail(step_id, Failure(cause))
            else:
                log.warning("%s %s: trying again, since %s", unfinished.kind, unfinished.label, cause)
        self._settle()

    def tick(self) -> None:
        for observer in self.observers:
            observer()

    # From wanted to released

    def _add(self, step: Step[Any]) -> str:
        if (step_id := step.ref.id) not in self._graph.steps:
            self._graph.add(step)
            for parent in {ref.id for ref in step.inputs}:
                self._children[parent].append(step_id)
        return step_id

    def _is_whole(self, step_id: str) -> bool:
        return bool((entry := self.state.entry(step_id)) and entry.whole)

    def _has_ended(self, step_id: str) -> bool:
        return step_id in self._done or step_id in self._failures

    def _need_files(self, step_ids: Iterable[str]) -> None:
        for step_id in step_ids:
            self._files_needed.add(step_id)
            if step_id in self._done and not self._is_whole(step_id):
                self._done.remove(step_id)

    def _settle(self) -> None:
        while self._agenda:
            if not self._has_ended(step_id := self._agenda.popleft()) and step_id not in self._released:
                self._advance(step_id)

    def _wait(self, step_id: str, others: Iterable[str]) -> bool:
        """Whether the step must wait, since some of the others have not ended."""
        pending = [other for other in others if not self._has_ended(other)]
        for other in pending:
            if step_id not in self._waiters[other]:
                self._waiters[other][step_id] = None
                self._agenda.append(other)
        return bool(pending)

    def _is_held_up(self, step_id: str, refs: Sequence[Ref[Any]]) -> bool:
        if self._wait(step_id, (ref.id for ref in refs)):
            return True
        if failure := next((self._failures[ref.id] for ref in refs if ref.id in self._failures), None):
            self._fail(step_id, failure)
        return bool(failure)

    def _lacks_files(self, step: Step[Any]) -> bool:
        self._need_files(ref.id for ref in step.reads)
        return self._is_held_up(step.ref.id, step.reads)

    def _advance(self, step_id: str) -> None:
        step = self._graph.steps[step_id]
        if self._is_held_up(step_id, step.inputs):
            return
        entry, key = self.state.entry(step_id), str(self.state.key(step_id))
        if entry and (step_id not in self._files_needed or entry.whole):
            if not self.store.manifest(step.kind, key) and entry.whole:  # it was recalled
                self.store.publish(step.kind, key, entry.manifest)
            self._done.add(step_id)
            return self._wake(step_id)
        if key in self._makers:  # two steps can turn out to have equal inputs
            self._waiters[self._makers[key]][step_id] = None
            return
        if self._lacks_files(step) or not (step := self._expanded(step, key)) or self._lacks_files(step):
            return
        self.store.set_failure(step.kind, key, None)
        self._released[step_id], self._makers[key] = step, step_id
        if step.place is Place.DRIVER:
            task = self._task(step)
            self._conclude(step_id, perform(task, self.store, Machine())[step_id])
        else:
            heapq.heappush(self._queues[step.place], (-self._priority(step), next(self._order), step_id))

    def _conclude(self, step_id: str, outcome: str | Failure | None) -> None:
        self._withdraw(step_id)
        if isinstance(outcome, Failure):
            self._fail(step_id, outcome)

    def _outcome[T: Output](self, step: Step[T]) -> T | Failure | None:
        return self.state[step.ref] if step.ref.id in self._done else self._failures.get(step.ref.id)

    def _expanded(self, step: Step[Any], key: str) -> Step[Any] | None:
        """The step as it is to be run, or None while it waits for its parts or if they have failed it."""
        step_id = step.ref.id
        if step_id not in self._expansions:
            name = f"{place_of(step.kind, key)}/journal.json"
            journal = Journal(partial(self.store.read_json, name), partial(self.store.write_json, name))
            self.store.set_failure(step.kind, key, None)
            self._expansions[step_id] = step.expansion(self.state, journal)
        if not (advance := self._expansions[step_id]):
            return step
        while isinstance(found := advance(self._outcome), list):
            parts = [self._add(part) for part in found]
            self._part_of |= dict.fromkeys(parts, step_id)
            if self._wait(step_id, parts):
                return None
        if isinstance(found, Failure):
            return self._fail(step_id, found)
        return found

    def _priority(self, step: Step[Any]) -> float:
        """Long trainings go first, and those that others wait for. Other steps go in turn, but a join at once."""
        if step.place in (Place.TRIAL, Place.GROUP):
            return self._work_of(self._part_of.get(step.ref.id, step.ref.id))
        return len(step.reads) - len(step.inputs)

    def _work_of(self, step_id: str) -> float:
        """Its own, and that of the nearest trainings that rest on it."""
        if step_id not in self._work_behind:
            children = (self._graph.steps[child] for child in self._children[step_id])
            behind = sum(child.estimate.work or self._work_of(child.ref.id) for child in children)
            self._work_behind[step_id] = self._graph.steps[step_id].estimate.work + behind
        return self._work_behind[step_id]

    def _task(self, first: Step[Any]) -> Task:
        steps = {first.ref.id: first}
        candidates = deque(self._waiters[first.ref.id] if first.place is Place.TRIAL else ())
        while candidates:
            step = self._graph.steps[step_id := candidates.popleft()]
            others = [ref.id for ref in step.reads if ref.id not in steps]
            is_free = not (step_id in self._released or self._has_ended(step_id)) and len(others) < len(step.reads)
            if step.follows and is_free and all(other in self._done and self._is_whole(other) for other in others):
                steps[step_id] = self._released[step_id] = step
                candidates.extend(self._waiters[step_id])
        inputs = {
            ref.id: self.state.known[ref.id] for step in steps.values() for ref in step.reads if ref.id not in steps
        }
        self.released += steps.values()
        return Task(list(steps.values()), {step_id: (entry.kind, entry.key) for step_id, entry in inputs.items()})

    # From released to ended

    def _withdraw(self, step_id: str) -> None:
        """The step is no longer queued or running. The store will say whether it is done."""
        del self._released[step_id]
        self._makers = {key: maker for key, maker in self._makers.items() if maker != step_id}
        before = self.state.known.pop(step_id, None)
        if before and (now := self.state.entry(step_id)) and now.content() != before.content():
            self._reopen(self._children[step_id])
        self._agenda.append(step_id)

    def _reopen(self, step_ids: Sequence[str]) -> None:
        """An input of these has changed, so they have other keys, and so has all that rests on them."""
        for step_id in step_ids:
            self._expansions.pop(step_id, None)
            if self.state.known.pop(step_id, None):
                if step_id in self._done:
                    self._done.remove(step_id)
                    self._agenda.append(step_id)
                self._reopen(self._children[step_id])

    def _wake(self, step_id: str) -> None:
        self._agenda.extend(self._waiters.pop(step_id, ()))

    def _fail(self, step_id: str, failure: Failure) -> None:
        if failure.bad_input and self._strict:
            raise InputError(failure.cause)
        self._failures[step_id] = failure
        if key := self.state.key(step_id):
            with suppress(OSError):  # the disk may be full
                self.store.set_failure(self._graph.steps[step_id].kind, key, failure.cause)
        self._wake(step_id)


def in_this_process(scheduler: Scheduler) -> None:
    """An executor that needs no Ray."""
    while task := scheduler.take(*Place):
        scheduler.finish(task, perform(task, scheduler.store, Machine()))
        scheduler.tick()
