"""Tunes settings on dev. Each budget of a candidate is a short but annealed training, and an ordinary stored step."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from ...models.settings import DecodingSettings
from ..graph.job import Inputs, Job, Journal
from ..graph.step import Expansion, Place, Step, unkeyed
from ..spec.search_space import Space, shares
from .evaluation import Score, score_step
from .penalty import DevSet
from .regimen import Prescribe, Tuned
from .training import Train
from .translation import Decoding, Translate


class Candidate(TypedDict):
    values: dict[str, Any]
    scores: list[float | None]
    """On dev, by budget. None is a failure."""


@dataclass(frozen=True, kw_only=True)
class Search(Step[Tuned]):
    """No test text is among its inputs."""

    kind, output, place = "search", Tuned, Place.DRIVER

    prescription: Prescribe
    training: Train
    """With `prescription`, the training as it would be without a search."""
    space: Space
    rungs: int
    measure: str
    """`accuracy` or `loss`, or the title of the metric that judges the translations of `dev`."""
    dev: list[DevSet]
    decoding: DecodingSettings | None
    candidates: int
    seed: int
    at_once: int = unkeyed(1)
    tried: list[Candidate] = unkeyed(list)
    """Filled in once they have ended."""

    def budget(self, values: dict[str, Any], rung: int) -> tuple[Prescribe, Train]:
        wanted, share = replace(self.prescription.wanted, **values), shares(self.rungs)[rung]
        prescription = replace(self.prescription, wanted=wanted, share=share)
        estimate = self.training.estimate._replace(work=self.training.estimate.work * share)
        return prescription, replace(self.training, regimen=prescription.ref, estimate=estimate)

    @property
    def sign(self) -> int:
        """Negative if less is better."""
        return self.dev[0].metric.scale.sign if self.dev else 1 if self.measure == "accuracy" else -1

    def judging(self, training: Train) -> Iterator[tuple[Translate, Score]]:
        for dev in self.dev:
            assert self.decoding
            translation = Translate(
                label=self.label,
                estimate=training.family.decoding_estimate(self.decoding),
                model=training.ref,
                text=dev.source,
                source=dev.source_language,
                target=dev.target_language,
                decoding=Decoding(self.decoding),
                load=training.family.load,
            )
            yield translation, score_step(self.label, dev.metric, dev.source, translation.ref, [dev.reference])

    def expansion(self, inputs: Inputs, journal: Journal) -> Expansion:
        from .successive_halving import SuccessiveHalving

        return SuccessiveHalving(self, journal).advance

    def run(self, job: Job) -> Tuned:
        budgets = shares(self.rungs)
        last_scores = {
            number: score
            for number, candidate in enumerate(self.tried)
            if len(candidate["scores"]) == self.rungs and (score := candidate["scores"][-1]) is not None
        }
        if not last_scores:
            raise RuntimeError("no candidate lasted a whole training; most likely they diverged")
        best = (max if self.sign > 0 else min)(last_scores, key=last_scores.__getitem__)
        winner = self.tried[best]["values"]
        (job.out / "winner.json").write_text(json.dumps(winner, sort_keys=True))
        job.log(f"{winner} won, with dev {self.measure} {last_scores[best]:.2f}")
        return Tuned(
            winner=winner,
            settings=list(self.space),
            measure=self.measure,
            budgets=[f"1/{1 / share:.0f}" if share < 1 else "whole" for share in budgets],
            candidates=[
                {**candidate, "values": [candidate["values"][name] for name in self.space], "won": number == best}
                for number, candidate in enumerate(self.tried)
            ],
            cost=sum(sum(budgets[: len(candidate["scores"])]) for candidate in self.tried),
        )
