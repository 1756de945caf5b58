"""Fills in a table. This is where the scheduler meets those who watch it: the table's record, the log and MLflow."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from ..datasets.errors import InputError
from .planning.plan import Cell
from .planning.planner import Planned
from .reports.corpora import corpus_warnings
from .results.history import History
from .results.keeper import Keeper
from .results.monitor import Monitor
from .results.results_file import check_results_file
from .results.table import Sweep
from .running.course import Course
from .running.scheduler import Executor, Scheduler

type Tracker = Callable[[Callable[[], Sweep]], AbstractContextManager[Callable[[], None]]]
"""Given a way to get the latest table, it yields the function to call when that has changed."""

log = logging.getLogger(__name__)


def _prepare_text(course: Course, keeper: Keeper) -> bool:
    """If the input turns out bad, the folder shows what it showed before."""

    def warn() -> None:
        for warning in corpus_warnings(keeper.now()):
            log.warning("Warning: %s", warning)

    try:
        return course.prepare_text(warn)
    except InputError:
        keeper.undo()
        raise


def fill_in(
    planned: Planned,
    cells: Sequence[Cell],
    executor: AbstractContextManager[Executor],
    tracker: Tracker,
    restore: bool = False,
) -> Sweep:
    """Does what is missing of these cells, and returns the whole table."""
    store, history = planned.store, History(planned.store)
    if not store.id:  # so that a folder of the user's gets not even a store
        check_results_file(store)
    with history.writing():
        check_results_file(store)
        planned.digests.remember()
        scheduler = Scheduler(planned.graph, store, recall=history.recall)
        course, keeper = Course(planned, cells, scheduler, restore), Keeper(history, planned.plan, scheduler.state)
        if missing := course.forget_failures():
            log.info("Up to %d of %d steps to run.", missing, len(course.steps))
        with tracker(lambda: keeper.sweep) as update_tracker, keeper, executor as scheduler.executor:

            def on_change() -> None:
                keeper.save()
                update_tracker()

            monitor = Monitor(keeper.now, cells, on_change)
            scheduler.observers.append(monitor.tick)
            if _prepare_text(course, keeper):
                if missing:
                    log.info("The text is ready.")
                    on_change()
                course.train_and_score()
            monitor.look()
        if not scheduler.released:
            log.info("Nothing to run: all %d steps are done.", len(course.steps))
    return keeper.sweep
