"""Tunes settings on dev: Optuna proposes candidates, and Tune's ASHA stops the poor ones early.

Each budget of a candidate is a short but annealed training, and an ordinary stored step. So a search that is run
again needs only the list of what it had proposed: whatever had finished is found in the store.
"""

import logging
from dataclasses import dataclass, replace
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search import Searcher

from ..evidence.results import kept_validation
from ..plan import Step
from ..planning.axes import describe
from ..planning.search_space import REDUCTION, is_whole_number, rounded, shares
from ..state import State
from ..steps.job import Machine
from ..store import Entry, place_of
from .execution import execute
from .tuning import StoreSearcher, Tuning, Worker

Values = dict[str, Any]
_OWN_FAULTS = ("Diverged", "OutOfMemoryError")
_DRAWS = 100

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Candidates:
    search: Step

    def steps(self, values: Values) -> list[Step]:
        own = self.search.settings["search"]
        whole = own["training"] | {"settings": own["training"]["settings"] | values}
        return [
            Step("train", own["version"], whole | {"share": share}, self.search.inputs, [], describe(values))
            for share in shares(self.search.settings["rungs"])
        ]

    def score(self, entry: Entry) -> float:
        return kept_validation(entry)[f"dev_{self.search.settings['measure']}"]

    @property
    def mode(self) -> str:
        return "max" if self.search.settings["measure"] == "accuracy" else "min"


def _try(config: dict[str, Any], worker: Worker, candidates: _Candidates) -> Any:
    if problem := worker.unfit():
        return {"problem": problem}
    state = State(worker.plan, worker.store)
    for rung, step in enumerate(candidates.steps(config["values"])):
        if failure := worker.execute(state, step):
            own_fault = failure.bad_input or failure.cause.startswith(_OWN_FAULTS)
            return {"lost": rung, "cause": failure.cause} if own_fault else {"problem": failure.cause}
        if entry := state.find(step):
            tune.report({"budget": REDUCTION**rung, "score": candidates.score(entry)})
    return None


def _distribution(name: str, dimension: dict[str, list[Any]]) -> BaseDistribution:
    ((kind, values),) = dimension.items()
    if kind == "choices":
        return CategoricalDistribution(values)
    return (IntDistribution if is_whole_number(name) else FloatDistribution)(*values, log=kind == "log_range")


class _Proposals(StoreSearcher):
    """Unlike Tune's OptunaSearch, it proposes nothing twice, and goes on where an interrupted search stopped."""

    def __init__(self, state: State, candidates: _Candidates) -> None:
        super().__init__()
        step = candidates.search
        self._state, self._candidates, self._settings = state, candidates, step.settings["search"]
        self._journal = f"{place_of(step.kind, str(state.key(step)))}/candidates.json"
        self._earlier: list[Values] = state.store.read_json(self._journal) or []
        self._space = {name: _distribution(name, own) for name, own in step.settings["space"].items()}
        self._study = optuna.create_study(direction="maximize" if candidates.mode == "max" else "minimize")
        self._asked: dict[str, tuple[optuna.Trial, dict[str, Any]]] = {}
        self.tried: list[dict[str, Any]] = []
        self.problem: str | None = None

    def _ask(self) -> optuna.Trial | None:
        number, proposed = len(self.tried), [own["values"] for own in self.tried]
        if number < len(self._earlier):
            self._study.enqueue_trial(self._earlier[number])
        for draw in range(_DRAWS):
            seed = hash((self._settings["seed"], number, draw)) % 2**32
            at_random = 10**9 if draw else max(3, self._settings["candidates"] // 3)
            self._study.sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=at_random)
            if (trial := self._study.ask(self._space)).params not in proposed:
                return trial
            self._study.tell(trial, state=TrialState.FAIL)
        return None

    def suggest(self, trial_id: str) -> Any:
        if self.problem or len(self.tried) == self._settings["candidates"] or not (trial := self._ask()):
            return Searcher.FINISHED
        self.tried.append({"values": trial.params, "scores": []})
        self._asked[trial_id] = (trial, self.tried[-1])
        if len(self.tried) > len(self._earlier):
            self._state.store.write_json(self._journal, [own["values"] for own in self.tried])
        return {"step": self._candidates.search.id, "values": trial.params}

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        (trial, record), result = self._asked.pop(trial_id), result or {}
        self.problem = self.problem or ("a candidate's worker kept dying" if error else result.get("problem"))
        for rung, step in enumerate(self._candidates.steps(record["values"])):
            if REDUCTION**rung <= result.get("budget", 0) or rung < result.get("lost", 0):
                self._state.wait_for(step)
            if not (entry := self._state.find(step)):
                break
            record["scores"].append(self._candidates.score(entry))
            trial.report(record["scores"][-1], rung)
        if len(record["scores"]) == self._candidates.search.settings["rungs"]:
            self._study.tell(trial, record["scores"][-1])
        else:
            self._study.tell(trial, state=TrialState.PRUNED)
        outcome = [*(f"{score:.2f}" for score in record["scores"]), *filter(None, [result.get("cause")])]
        record["scores"] += [None] * ("lost" in result)
        shown = describe({name: rounded(value) for name, value in record["values"].items()})
        log.info("Search on %s: %s: %s", self._candidates.search.label, shown, ", then ".join(outcome))


def run_search(tuning: Tuning, step: Step) -> None:
    """A fault that is no candidate's own fails the search, so that it cannot decide the winner."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    state, candidates = tuning.state, _Candidates(step)
    proposals, most = _Proposals(state, candidates), REDUCTION ** (step.settings["rungs"] - 1)
    tuning.fit(
        tune.with_parameters(_try, worker=tuning.worker, candidates=candidates),
        proposals,
        step_of=lambda _: step,
        at_once=step.options["at_once"],
        scheduler=ASHAScheduler("budget", "score", candidates.mode, max_t=most, reduction_factor=REDUCTION),
    )
    if proposals.problem:
        state.set_failure(step, proposals.problem)
    else:
        execute(state, replace(step, options={"tried": proposals.tried}), Machine())
