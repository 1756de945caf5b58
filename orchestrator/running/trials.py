"""Runs every training as a Ray Tune trial, which does whichever of train, translate and score is missing."""

from typing import Any

from ray import tune
from ray.tune.search import Searcher

from ..plan import TRAININGS, Step
from ..state import State
from .tuning import Config, StoreSearcher, Tuning, Worker


def run_trial(config: Config, worker: Worker, trials: dict[str, list[str]]) -> Any:
    if problem := worker.unfit():
        return {"unfit": problem}
    state = State(worker.plan, worker.store)
    steps = trials[config["step"]]
    for step in (worker.plan.steps[step_id] for step_id in steps):
        if state.key(step) or step.kind in TRAININGS:  # the driver has seen a training's inputs
            worker.execute(state, step)
    return {"finished": " ".join(step for step in steps if state.entry(step))}


class Release(StoreSearcher):
    """Hands Tune each trial once its inputs exist. The dependants of a failed one are never released."""

    def __init__(self, state: State, trials: dict[str, list[str]]) -> None:
        super().__init__()
        self._state, self._trials = state, trials
        steps = state.plan.steps

        def work_behind(trial: str) -> float:
            return steps[trial].work + sum(
                steps[other].work for other in trials if trial in steps[other].inputs.values()
            )

        self._waiting = sorted(trials, key=work_behind, reverse=True)
        self._released: dict[str, str] = {}
        self._stuck = False
        self.unfit_node: str | None = None
        """Such a node would fail trial after trial, so none is released once one is known."""

    def suggest(self, trial_id: str) -> Any:
        if self.unfit_node:
            return Searcher.FINISHED
        if self._stuck:
            return None
        state, steps = self._state, self._state.plan.steps
        under_way = {state.key(steps[trial]) for trial in self._released.values()}
        for trial in list(self._waiting):
            key = state.key(steps[trial])
            if key and key not in under_way:  # two steps can turn out to have equal inputs
                self._waiting.remove(trial)
                if state.missing(self._trials[trial]):
                    self._released[trial_id] = trial
                    return {"step": trial}
        self._stuck = bool(self._released)
        return None if self._stuck and self._waiting else Searcher.FINISHED

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        self._stuck = False
        del self._released[trial_id]
        self.unfit_node = self.unfit_node or (result or {}).get("unfit")
        for step in (result or {}).get("finished", "").split():
            self._state.wait_for(self._state.plan.steps[step])


def run_trials(tuning: Tuning, steps: list[str]) -> None:
    """Does what is missing of the trainings among `steps`, and of the steps that use their models."""
    state, so_far = tuning.state, tuning.state.snapshot()
    steps = [step for step in steps if not so_far.failure([step])]
    if not (trials := {trial: own for trial, own in state.plan.trials(steps).items() if state.missing(own)}):
        return

    def step_of(config: Config) -> Step:
        own = trials[config["step"]]
        return state.plan.steps[(state.missing(own) or own)[0]]

    release = Release(state, trials)
    tuning.fit(tune.with_parameters(run_trial, worker=tuning.worker, trials=trials), release, step_of, len(trials))
    if release.unfit_node:
        raise OSError(release.unfit_node.removesuffix("."))
