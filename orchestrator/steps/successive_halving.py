"""The course of a search: Optuna proposes candidates, and asynchronous successive halving (ASHA) stops the poor ones.

A search that is run again needs only the list of what it had proposed: whatever had finished is found in the store.
"""

import logging
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from ..graph.job import Failure, Journal
from ..graph.step import Outcomes, Step
from ..spec.axes import describe
from ..spec.search_space import REDUCTION, is_whole_number, rounded
from .evaluation import SegmentStatistics
from .family import Model
from .search import Candidate, Search

_CANDIDATES_FAULTS = ("Diverged", "OutOfMemoryError")
_DRAWS = 100

log = logging.getLogger(__name__)


def goes_on(quality: float, earlier: list[float]) -> bool:
    """The rule of Tune's ASHA: if it is in the best third of those that reached this budget before it."""
    return not earlier or bool(quality >= np.percentile(earlier, 100 * (1 - 1 / REDUCTION)))


def _distribution(name: str, dimension: dict[str, list[Any]]) -> BaseDistribution:
    ((form, values),) = dimension.items()
    if form == "choices":
        return CategoricalDistribution(values)
    return (IntDistribution if is_whole_number(name) else FloatDistribution)(*values, log=form == "log_range")


class SuccessiveHalving:
    def __init__(self, search: Search, journal: Journal) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._search, self._journal = search, journal
        self._earlier: list[dict[str, Any]] = journal.read() or []
        self._space = {name: _distribution(name, dimension) for name, dimension in search.space.items()}
        self._sign = search.sign
        self._study = optuna.create_study(direction="maximize" if self._sign > 0 else "minimize")
        self._tried: list[Candidate] = []
        self._live: list[tuple[optuna.Trial, Candidate]] = []
        self._qualities: list[list[float]] = [[] for _ in range(search.rungs)]

    def _ask(self) -> optuna.Trial | None:
        """Nothing is proposed twice."""
        number, proposed = len(self._tried), [candidate["values"] for candidate in self._tried]
        if number < len(self._earlier):
            self._study.enqueue_trial(self._earlier[number])
        for draw in range(_DRAWS):
            seed = hash((self._search.seed, number, draw)) % 2**32
            at_random = 10**9 if draw else max(3, self._search.candidates // 3)
            self._study.sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=at_random)
            if (trial := self._study.ask(self._space)).params not in proposed:
                return trial
            self._study.tell(trial, state=TrialState.FAIL)
        return None

    def _propose(self) -> None:
        while len(self._live) < self._search.at_once and len(self._tried) < self._search.candidates:
            if not (trial := self._ask()):
                return
            self._tried.append({"values": trial.params, "scores": []})
            self._live.append((trial, self._tried[-1]))
            if len(self._tried) > len(self._earlier):
                self._journal.write([candidate["values"] for candidate in self._tried])

    def _end(self, trial: optuna.Trial, candidate: Candidate, failure: Failure | None = None) -> None:
        self._live.remove((trial, candidate))
        scores = candidate["scores"]
        if len(scores) == self._search.rungs:
            self._study.tell(trial, scores[-1])
        else:
            self._study.tell(trial, state=TrialState.PRUNED)
        outcome = [f"{score:.2f}" for score in scores]
        if failure:
            outcome.append(failure.cause)
            scores.append(None)
        shown = describe({name: rounded(value) for name, value in candidate["values"].items()})
        log.info("Search on %s: %s: %s", self._search.label, shown, ", then ".join(outcome))

    def _judge(self, trial: optuna.Trial, candidate: Candidate, score: float) -> None:
        rung, quality = len(candidate["scores"]), self._sign * score
        candidate["scores"].append(score)
        trial.report(score, rung)
        if rung + 1 == self._search.rungs or not goes_on(quality, self._qualities[rung]):
            self._end(trial, candidate)
        self._qualities[rung].append(quality)

    def _steps(self, candidate: Candidate) -> list[Step[Any]]:
        """Of its next budget."""
        prescription, training = self._search.budget(candidate["values"], len(candidate["scores"]))
        return [prescription, training, *(step for steps in self._search.judging(training) for step in steps)]

    def _dev_score(self, candidate: Candidate, outcome: Outcomes) -> float | Failure | None:
        training = self._search.budget(candidate["values"], len(candidate["scores"]))[1]
        if not isinstance(model := outcome(training), Model):
            return model
        if not self._search.dev:
            return model.kept[f"dev_{self._search.measure}"]
        scores = []
        for _, step in self._search.judging(training):
            if not isinstance(found := outcome(step), SegmentStatistics):
                return found
            scores.append(found.score)
        return fmean(scores)

    def advance(self, outcome: Outcomes) -> list[Step[Any]] | Step[Any] | Failure:
        """A fault that is no candidate's own fails the search, so that it cannot decide the winner."""
        for trial, candidate in list(self._live):
            ended = self._dev_score(candidate, outcome)
            if isinstance(ended, Failure):
                if not (ended.bad_input or ended.cause.startswith(_CANDIDATES_FAULTS)):
                    return ended
                self._end(trial, candidate, ended)
            elif ended is not None:
                self._judge(trial, candidate, ended)
        self._propose()
        steps = [step for _, candidate in self._live for step in self._steps(candidate)]
        return steps or replace(self._search, tried=self._tried)
