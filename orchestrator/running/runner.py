"""The course of a run: read and check the corpora, preprocess, then train. Ray starts only if there is work."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import TYPE_CHECKING

from ...datasets.errors import InputError
from ..corpora.checks import check_corpora, check_parses, check_test_lengths
from ..corpora.summary import corpus_warnings
from ..evidence.results import write_results
from ..spec import ResourceSettings
from ..state import State
from ..tracking.upkeep import tracking
from .capacity import capacity
from .cluster import ray_session
from .progress import Monitor

if TYPE_CHECKING:
    from .tuning import Tuning

log = logging.getLogger(__name__)


@contextmanager
def _showing(state: State) -> Iterator[None]:
    """Makes this plan the folder's. If its input turns out bad, the folder shows what it showed before."""
    store, undo = state.store, state.store.save_plan(state.plan)
    try:
        write_results(state.snapshot())
        yield
    except InputError:
        if previous := undo():
            state = State(previous, store)
        raise
    finally:
        write_results(state.snapshot())


def _preprocess(state: State, steps: list[str], tick: Callable[[], None], joined: bool) -> bool:
    """False if the corpora could not be read. On a cluster that was `joined`, only the driver's node need have them."""
    from .preprocessing import Pool

    with closing(Pool(state, tick)) as pool:
        with closing(Pool(state, tick, here=True)) if joined else nullcontext(pool) as readers:
            readers.run(state.missing(state.plan.reads))
        if state.missing(state.plan.reads):
            return False
        check_corpora(state)
        pool.run(state.missing(state.plan.needed_for(state.plan.corpus_steps)))
        for warning in corpus_warnings(state):
            log.warning("Warning: %s", warning)
        pool.run(state.missing(steps))
    check_parses(state)
    check_test_lengths(state)
    return True


def _searches(state: State, steps: list[str]) -> list[str]:
    return [step for step in steps if state.plan.steps[step].kind == "search"]


def _train(tuning: Tuning, steps: list[str]) -> None:
    """Pre-trainings on several workers come first. Searches follow the pre-trainings that they start from."""
    from .trials import run_trials

    state, plan = tuning.state, tuning.state.plan
    if tuning.wanted.pretraining_workers > 1:
        from .parallel import run_in_parallel

        for step in (plan.steps[step] for step in state.missing(steps)):
            if step.kind == "pretrain" and state.key(step):
                run_in_parallel(tuning, step)
    if searches := state.missing(_searches(state, steps)):
        from .searches import run_search

        run_trials(tuning, plan.needed_for(searches))
        for search in (plan.steps[step] for step in searches):
            if state.key(search) and not state.find(search):
                run_search(tuning, search)
    run_trials(tuning, steps)


def run_steps(
    state: State, steps: list[str], resources: ResourceSettings, cpus: int | None, address: str | None
) -> None:
    plan = state.plan
    if not state.missing(plan.reads):
        check_corpora(state)
    missing = state.missing(steps)
    for step in missing:
        state.set_failure(plan.steps[step], None)
    with _showing(state), tracking(plan, state.store) as update_mlflow:
        if not missing:
            log.info("Nothing to run: all %d steps are done.", len(steps))
            return

        def on_change() -> None:
            write_results(state.snapshot())
            update_mlflow()

        monitor = Monitor(state, steps, on_change)
        later = {step for trial in plan.trials(steps).values() for step in trial} | set(_searches(state, steps))
        log.info("Up to %d of %d steps to run. Starting Ray.", len(missing), len(steps))
        with ray_session(address, cpus) as scratch:
            from .nodes import check_nodes
            from .tuning import Tuning

            capacity(bool(address)).check(resources)
            if address:
                check_nodes(state.store, [plan.steps[step] for step in missing])
            read = _preprocess(state, [step for step in steps if step not in later], monitor.tick, bool(address))
            if read and (trials := sum(bool(state.missing(own)) for own in plan.trials(steps).values())):
                log.info("The text is ready. Trials to run: %d.", trials)
                update_mlflow()
                _train(Tuning(state, resources, capacity(bool(address)), scratch, monitor.tick), steps)
        monitor.look()
