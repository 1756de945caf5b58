"""Plans the steps of one cell, from its pre-training to its scores."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

from ...datasets.errors import InputError
from ...models.regimen import selection
from ...models.settings import DecodingSettings
from ...objectives.plugins import load_scheme
from ...objectives.tags import SPARE_TAGS, Taggings, choose_tagging, taggings, typology_vectors, with_spare_tags
from ..graph.graph import Graph
from ..graph.outputs import Ref
from ..graph.step import Estimate
from ..metrics.choice import chosen_metrics
from ..spec.axes import is_plugin, size_in_pairs
from ..spec.file import flatten
from ..spec.grid import GridCell
from ..spec.search_space import REDUCTION, Space
from ..spec.settings import CELL_SECTIONS, SearchSettings
from ..spec.tasks import languages_of
from ..steps.evaluation import Detect, Languages, Score
from ..steps.family import Lesson, Model, Pairs
from ..steps.native import Native
from ..steps.outputs import Mask, Text
from ..steps.regimen import Prescribe, Tuned
from ..steps.search import Search
from ..steps.training import Train
from ..steps.translation import Bundle, Translate
from .plan import Cell, Corpus, Evaluation
from .pretraining import plan_pretraining
from .published import Published
from .text_planner import TextPlanner


class CellPlanner:
    """`source_of` gives a plug-in's source. A `narrow` model writes only the pieces of its target languages."""

    def __init__(
        self, cell: GridCell, label: str, text: TextPlanner, graph: Graph, source_of: Callable[[str], str], narrow: bool
    ) -> None:
        self._axes, self._spec, self._task, self._changes = cell.axes, cell.spec, cell.task, cell.changes
        self._label, self._text, self._graph = label, text, graph
        spec, size = cell.spec, size_in_pairs(cell.axes["size"])
        self._samples = {direction: text.sample(direction, size) for direction in cell.task.train}
        vocabulary = text.vocabulary(spec.vocabulary, list(self._samples.values()))
        family = Native(spec.model.architecture(spec.training.recipe), vocabulary, most_pieces=spec.vocabulary.size)
        objectives = {name: source_of(name) for name in cell.axes["pretrain"].split("+") if is_plugin(name)}
        start = None if cell.axes["pretrain"] == "none" else plan_pretraining(cell, family, objectives, text, graph)
        tags = self._taggings(source_of, SPARE_TAGS - len(objectives))
        typology = typology_vectors(cell.axes["tags"], cell.task.targets, spec.typology, cell.axes["seed"])
        self._family = replace(
            family,
            taggings=tags,
            typology=typology,
            features=spec.typology if typology else None,
            writes=text.output_layer(family, cell.task.targets) if narrow else None,
        )
        self._lesson = Lesson(
            data=[self._pairs(direction, sample.corpus, sample.keep) for direction, sample in self._samples.items()],
            dev=[self._pairs(direction, self._dev(direction), None) for direction in cell.task.dev],
            temperature=cell.task.temperature,
            seed=cell.axes["seed"],
            start=start,
        )

    def _taggings(self, source_of: Callable[[str], str], spare_tags: int) -> Taggings:
        task, scheme = self._task, self._axes["tags"]
        if is_plugin(scheme):
            sources = sorted({languages_of(direction)[0] for direction in (*task.train, *task.dev, *task.test)})
            table = taggings(scheme, sources, task.targets, load_scheme(scheme, source_of(scheme)))
            table = with_spare_tags(table, self._text.tags, spare_tags)
        else:
            table = taggings(scheme, task.sources, task.targets)
        for direction in (*task.dev, *task.test):
            try:
                choose_tagging(table, *languages_of(direction))
            except InputError as error:
                raise InputError(f"tasks.{self._axes['task']}: cannot translate {direction}: {error}") from None
        return table

    def _dev(self, direction: str) -> Corpus:
        (corpus,) = self._text.corpora.parallel(direction, "dev")
        return corpus

    def _pairs(self, direction: str, corpus: Corpus, keep: Ref[Mask] | None) -> Pairs:
        source, target = languages_of(direction)
        tokens = {language: self._text.prepared(self._family, text) for language, text in corpus.sides.items()}
        return Pairs(source, target, tokens[source], tokens[target], keep)

    def _training(self, tuned: Ref[Tuned] | None) -> tuple[Prescribe, Train]:
        settings, samples = self._spec.training, self._samples.items()
        prescription = Prescribe(
            label=self._label,
            wanted=settings,
            recipe_name=settings.recipe,
            width=self._family.architecture.width,
            counted=[pairs.targets for pairs in self._lesson.data],
            end_tokens=1,
            tuned=tuned,
        )
        tokens = sum(self._text.tokens(sample, languages_of(direction)[1]) for direction, sample in samples)
        estimate, regimen = self._family.estimate(settings, settings.recipe, tokens), self._graph.add(prescription)
        return prescription, Train(
            label=self._label, estimate=estimate, family=self._family, lesson=self._lesson, regimen=regimen
        )

    def search(self, space: Space, settings: SearchSettings) -> Ref[Tuned]:
        """The step that tunes on this cell."""
        prescription, training = self._training(None)
        trainings = settings.candidates * settings.rungs / REDUCTION ** (settings.rungs - 1)
        search = Search(
            label=self._label,
            estimate=Estimate(work=training.estimate.work * trainings),
            prescription=prescription,
            training=training,
            space=space,
            rungs=settings.rungs,
            measure=selection(self._spec.training.select_by, self._spec.training.recipe),
            candidates=settings.candidates,
            seed=settings.seed,
            at_once=settings.at_once,
        )
        return self._graph.add(search)

    def _detect(self, label: str, text: Ref[Text], language: str) -> Ref[Languages]:
        scoring = self._spec.scoring
        if scoring.learns_detector:
            return self._graph.add(Detect(label=label, text=text, language=language, detector=self._text.detector))
        among = self._text.corpora.languages if scoring.detect_among == "sweep" else None
        return self._graph.add(Detect(label=label, text=text, language=language, detector=None, among=among))

    def _translate(self, label: str, training: Train, text: Ref[Text], source: str, target: str) -> Ref[Text]:
        translation = Translate(
            label=label,
            estimate=Estimate(memory=training.estimate.memory),
            model=training.ref,
            text=text,
            source=source,
            target=target,
            decoding=self._spec.decoding,
            load=self._family.load,
        )
        return self._graph.add(translation)

    def _evaluate(
        self, training: Train, direction: str, corpus: Corpus, pivot: str | None, published: Published
    ) -> Evaluation:
        label = " ".join(filter(None, (f"{self._label}, {direction}", corpus.name, pivot and f"through {pivot}")))
        source, target = languages_of(direction)
        reference, hypotheses = (corpus.sides | corpus.references)[target], corpus.sides[source]
        for leg in ((source, pivot), (pivot, target)) if pivot else ((source, target),):
            hypotheses = self._translate(label, training, hypotheses, *leg)
        scores = {
            metric.scale.name: self._graph.add(
                Score(
                    label=label,
                    metric=metric,
                    metric_name=metric.scale.name,
                    hypotheses=hypotheses,
                    references=reference,
                )
            )
            for metric in chosen_metrics(self._spec.scoring, target)
        }
        evaluation = Evaluation(
            direction=direction,
            zero_shot=direction not in self._task.train,
            source=corpus.sides[source],
            reference=reference,
            hypotheses=hypotheses,
            scores=scores,
            languages=self._detect(label, hypotheses, target),
            reference_languages=self._detect(f"{target} reference", reference, target),
            test_set=corpus.name,
            pivot=pivot,
        )
        if pivot:
            return evaluation
        result = self._axes | {"direction": direction, "test_set": corpus.name}
        return replace(
            evaluation, published=published.scores(result, len(self._text.corpora.parallel(direction, "test")))
        )

    def _model(self, training: Ref[Model]) -> Ref[Model]:
        if self._spec.decoding == DecodingSettings():
            return training
        return self._graph.add(Bundle(label=self._label, model=training, decoding=self._spec.decoding))

    def cell(self, search: Ref[Tuned] | None, baselines: Sequence[int | None], published: Published) -> Cell:
        """`search` is the step whose winner it takes."""
        _, training = self._training(search)
        self._graph.add(training)
        sections = {section: asdict(getattr(self._spec, section)) for section in CELL_SECTIONS if section != "tasks"}
        evaluations = [
            self._evaluate(training, direction, corpus, pivot, published)
            for pivot in dict.fromkeys([None, self._task.pivot])
            for direction in self._task.test
            if not (pivot and direction in self._task.train)
            for corpus in self._text.corpora.parallel(direction, "test")
        ]
        dev = {}
        for direction in self._task.dev:
            (source, target), sides = languages_of(direction), self._dev(direction).sides
            dev[direction] = (sides[source], sides[target])
        return Cell(
            axes=self._axes,
            overridden={dotted: value for dotted, value in self._changes.items() if dotted not in self._axes},
            settings=flatten(sections)
            | flatten({"task": asdict(self._task), "model": asdict(self._family.architecture)}),
            pretraining=self._lesson.start,
            search=search,
            training=training.ref,
            model=self._model(training.ref),
            dev=dev,
            evaluations=evaluations,
            baselines=list(baselines),
        )
