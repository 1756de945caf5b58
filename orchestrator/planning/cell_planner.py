"""Plans the steps of one cell, from its pre-training to its scores."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from ...datasets.errors import InputError
from ...models.decoding_file import in_effect
from ...objectives.plugins import load_scheme
from ...objectives.tags import SPARE_TAGS, Taggings, choose_tagging, taggings, typology_vectors, with_spare_tags
from ..graph.graph import Graph
from ..graph.outputs import Ref
from ..graph.step import Estimate
from ..spec.axes import is_plugin, size_in_pairs
from ..spec.file import flatten
from ..spec.grid import GridCell
from ..spec.search_space import REDUCTION, Space
from ..spec.settings import CELL_SECTIONS, SearchSettings
from ..spec.tasks import languages_of
from ..steps.family import Lesson, Model, Pairs
from ..steps.native import Native
from ..steps.outputs import Mask
from ..steps.regimen import Prescribe, Tuned
from ..steps.search import Search
from ..steps.training import Train
from .evaluation_planner import EvaluationPlanner, dev_sets
from .plan import Cell, Corpus, Repeat
from .pretraining import plan_pretraining
from .published import Published
from .text_planner import TextPlanner
from .users_code import UsersCode


def _counts_embeddings(cell: GridCell) -> bool:
    """Counting gains nothing where a language is both read and written."""
    training = cell.spec.training
    if training.first_embeddings:
        return training.first_embeddings == "counted"
    return training.recipe == "fast" and set(cell.task.sources).isdisjoint(cell.task.targets)


class CellPlanner:
    """A `narrow` model writes only the pieces of its target languages."""

    def __init__(
        self, cell: GridCell, label: str, text: TextPlanner, graph: Graph, users: UsersCode, narrow: bool
    ) -> None:
        self._cell, self._axes, self._spec, self._task = cell, cell.axes, cell.spec, cell.task
        self._label, self._text, self._graph, self._users, self._narrow = label, text, graph, users, narrow
        spec, size = cell.spec, size_in_pairs(cell.axes["size"])
        self._samples = {direction: text.sample(direction, size) for direction in cell.task.train}
        vocabulary = text.vocabulary(spec.vocabulary, list(self._samples.values()))
        family = Native(spec.model.architecture(spec.training.recipe), vocabulary, most_pieces=spec.vocabulary.size)
        objectives = {name: users.source(name) for name in cell.axes["pretrain"].split("+") if is_plugin(name)}
        start = None if cell.axes["pretrain"] == "none" else plan_pretraining(cell, family, objectives, text, graph)
        tags = self._taggings(SPARE_TAGS - len(objectives))
        typology = typology_vectors(cell.axes["tags"], cell.task.targets, spec.typology, cell.axes["seed"])
        self._family = replace(
            family,
            taggings=tags,
            typology=typology,
            features=spec.typology if typology else None,
            writes=text.output_layer(family, cell.task.targets) if narrow else None,
            counted=start is None and _counts_embeddings(cell),
        )
        self._lesson = Lesson(
            data=[self._pairs(direction, sample.corpus, sample.keep) for direction, sample in self._samples.items()],
            dev=[self._pairs(direction, self._dev(direction), None) for direction in cell.task.dev],
            temperature=cell.task.temperature,
            seed=cell.axes["seed"],
            start=start,
        )

    def _taggings(self, spare_tags: int) -> Taggings:
        task, scheme = self._task, self._axes["tags"]
        if is_plugin(scheme):
            sources = sorted({languages_of(direction)[0] for direction in (*task.train, *task.dev, *task.test)})
            table = taggings(scheme, sources, task.targets, load_scheme(scheme, self._users.source(scheme)))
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
            counted_embeddings=self._family.counted,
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
        measure, dev, decoding = self._spec.training.select_by, [], None
        if not measure:
            dev = dev_sets(self._cell, self._text, lambda target: self._users.metrics(self._spec.scoring, target)[0])
            measure, decoding = dev[0].metric.scale.title, in_effect(replace(self._spec.decoding, method="beam"))
        search = Search(
            label=self._label,
            estimate=Estimate(work=training.estimate.work * trainings),
            prescription=prescription,
            training=training,
            space=space,
            rungs=settings.rungs,
            measure=measure,
            dev=dev,
            decoding=decoding,
            candidates=settings.candidates,
            seed=settings.seed,
            at_once=settings.at_once,
        )
        return self._graph.add(search)

    def _evaluations(self, search: Ref[Tuned] | None) -> tuple[Ref[Model], EvaluationPlanner]:
        _, training = self._training(search)
        trained = self._graph.add(training)
        return trained, EvaluationPlanner(self._cell, training, self._text, self._graph, self._users.metrics)

    def cell(self, search: Ref[Tuned] | None, baselines: Sequence[int | None], published: Published) -> Cell:
        """`search` is the step whose winner it takes."""
        training, evaluations = self._evaluations(search)
        sections = {section: asdict(getattr(self._spec, section)) for section in CELL_SECTIONS if section != "tasks"}
        return Cell(
            axes=self._axes,
            overridden={dotted: value for dotted, value in self._cell.changes.items() if dotted not in self._axes},
            settings=flatten(sections)
            | flatten({"task": asdict(self._task), "model": asdict(self._family.architecture)}),
            pretraining=self._lesson.start,
            search=search,
            training=training,
            model=evaluations.model(),
            dev=evaluations.dev(),
            evaluations=evaluations.test(published),
            baselines=list(baselines),
            penalty=evaluations.decoding.penalty,
        )

    def repeat(self, search: Ref[Tuned] | None, seed: int, on_new_pretraining: bool) -> Repeat:
        cell, label = replace(self._cell, axes=self._axes | {"seed": seed}), f"{self._label}, repeat with seed {seed}"
        if on_new_pretraining:
            pretraining = replace(self._spec.pretraining, seed=self._spec.pretraining.seed + 1)
            changes = cell.changes | {"pretraining.seed": pretraining.seed}
            cell = replace(cell, spec=replace(self._spec, pretraining=pretraining), changes=changes)
        again = CellPlanner(cell, label, self._text, self._graph, self._users, self._narrow)
        training, evaluations = again._evaluations(search)
        return Repeat(seed, again._lesson.start, training, evaluations.main_scores())
