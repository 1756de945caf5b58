"""Plans how one trained model translates dev and test, and how those translations are judged."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from ...models.decoding_file import in_effect
from ...models.settings import DecodingSettings
from ..graph.graph import Graph
from ..graph.outputs import Ref
from ..metrics.choice import decoding_metric
from ..metrics.metric import Metric
from ..metrics.utility_file import usual_utility
from ..spec.grid import GridCell
from ..spec.settings import ScoringSettings
from ..spec.tasks import languages_of
from ..steps.evaluation import Detect, Languages, SegmentStatistics, score_step
from ..steps.family import Model
from ..steps.outputs import Text
from ..steps.penalty import ChoosePenalty, DevSet
from ..steps.training import Train
from ..steps.translation import Bundle, Decoding, Translate
from .plan import Corpus, DevEvaluation, Evaluation
from .published import Published
from .text_planner import TextPlanner

type MetricsOf = Callable[[ScoringSettings, str], list[Metric]]
"""For text in a language. The first is the main one."""


def dev_sets(cell: GridCell, text: TextPlanner, metric_of: Callable[[str], Metric]) -> list[DevSet]:
    sets = []
    for direction in cell.task.dev:
        (source, target), (corpus,) = languages_of(direction), text.corpora.parallel(direction, "dev")
        sets.append(DevSet(source, target, corpus.sides[source], corpus.sides[target], metric_of(target)))
    return sets


class EvaluationPlanner:
    def __init__(self, cell: GridCell, training: Train, text: TextPlanner, graph: Graph, metrics_of: MetricsOf) -> None:
        self._cell, self._training, self._text, self._graph = cell, training, text, graph
        self._metrics = {target: metrics_of(cell.spec.scoring, target) for target in cell.task.targets}
        self._estimate = training.family.decoding_estimate(cell.spec.decoding)
        self._utilities = {target: decoding_metric(metrics) for target, metrics in self._metrics.items()}
        self._dev = dev_sets(cell, text, self._utilities.__getitem__)
        self.decoding = self._decoding(in_effect(cell.spec.decoding))

    def _decoding(self, settings: DecodingSettings) -> Decoding:
        if settings.method == "mbr":
            return Decoding(settings, utilities=self._utilities)
        if settings.method != "beam" or settings.length_penalty is not None or settings.beam == 1:
            return Decoding(settings)
        choice = ChoosePenalty(
            label=self._training.label,
            estimate=self._estimate,
            model=self._training.ref,
            decoding=settings,
            dev=self._dev,
            load=self._training.family.load,
        )
        return Decoding(settings, self._graph.add(choice))

    def model(self) -> Ref[Model]:
        """A folder that decodes as the cell does. Asked for another method, it does as the cell would have."""
        unusual = {target: metric for target, metric in self._utilities.items() if metric != usual_utility(target)}
        decoding = Decoding(self._cell.spec.decoding, self.decoding.penalty, unusual)
        return self._graph.add(Bundle(label=self._training.label, model=self._training.ref, decoding=decoding))

    def _translate(self, label: str, text: Ref[Text], languages: Sequence[str]) -> Ref[Text]:
        """From the first of the `languages`, through each of the others in turn."""
        for source, target in pairwise(languages):
            translation = Translate(
                label=label,
                estimate=self._estimate,
                model=self._training.ref,
                text=text,
                source=source,
                target=target,
                decoding=self.decoding,
                load=self._training.family.load,
            )
            text = self._graph.add(translation)
        return text

    def _scores(
        self, label: str, metrics: Sequence[Metric], source: Ref[Text], output: Ref[Text], references: list[Ref[Text]]
    ) -> dict[str, Ref[SegmentStatistics]]:
        steps = (score_step(label, metric, source, output, references) for metric in metrics if references)
        return {step.metric.scale.name: self._graph.add(step) for step in steps}

    def _detect(self, label: str, text: Ref[Text], language: str, source: Ref[Text] | None = None) -> Ref[Languages]:
        scoring = self._cell.spec.scoring
        step = Detect(label=label, text=text, source=source, language=language, detector=None)
        if scoring.learns_detector:
            return self._graph.add(replace(step, detector=self._text.detector))
        among = self._text.corpora.languages if scoring.detect_among == "sweep" else None
        return self._graph.add(replace(step, among=among))

    def dev(self) -> dict[str, DevEvaluation]:
        found = {}
        for direction, dev in zip(self._cell.task.dev, self._dev, strict=True):
            label, metrics = f"{self._training.label}, {direction} dev", self._metrics[dev.target_language]
            output = self._translate(label, dev.source, languages_of(direction))
            scores = self._scores(label, metrics, dev.source, output, [dev.reference])
            found[direction] = DevEvaluation(dev.source, dev.reference, output, scores)
        return found

    def _test_outputs(self) -> Iterator[tuple[str, str, str | None, Corpus, Ref[Text]]]:
        """The label, direction, pivot, test set and translation of each test."""
        task = self._cell.task
        for pivot in dict.fromkeys([None, task.pivot]):
            for direction in (direction for direction in task.test if not (pivot and direction in task.train)):
                source, target = languages_of(direction)
                for corpus in self._text.corpora.test_sets(direction):
                    words = (f"{self._training.label}, {direction}", corpus.name, pivot and f"through {pivot}")
                    label, route = " ".join(filter(None, words)), list(filter(None, (source, pivot, target)))
                    yield label, direction, pivot, corpus, self._translate(label, corpus.sides[source], route)

    def test(self, published: Published) -> list[Evaluation]:
        evaluations = []
        for label, direction, pivot, corpus, output in self._test_outputs():
            source, target = languages_of(direction)
            references = corpus.references_in(target)
            evaluation = Evaluation(
                direction=direction,
                zero_shot=direction not in self._cell.task.train,
                source=corpus.sides[source],
                references=references,
                hypotheses=output,
                scores=self._scores(label, self._metrics[target], corpus.sides[source], output, references),
                languages=self._detect(label, output, target, corpus.sides[source]),
                reference_languages=self._detect(f"{target} reference", references[0], target) if references else None,
                test_set=corpus.name,
                pivot=pivot,
            )
            if references and not pivot:
                result = self._cell.axes | {"direction": direction, "test_set": corpus.name}
                sets = len(self._text.corpora.test_sets(direction))
                evaluation = replace(evaluation, published=published.scores(result, sets))
            evaluations.append(evaluation)
        return evaluations

    def main_scores(self) -> list[Ref[SegmentStatistics] | None]:
        """For each of `test`: all that a repeat needs."""
        found = []
        for label, direction, _, corpus, output in self._test_outputs():
            source, target = languages_of(direction)
            main, references = self._metrics[target][:1], corpus.references_in(target)
            found.append(next(iter(self._scores(label, main, corpus.sides[source], output, references).values()), None))
        return found
