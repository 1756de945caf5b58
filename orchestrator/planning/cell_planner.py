"""Plans the steps of one cell, from its pre-training to its scores."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any

from ...datasets.errors import InputError
from ...datasets.language import parse_language, same_language
from ...models.cost import Cost, training_cost
from ...models.regimen import selection
from ...objectives.plugins import Objective, load_objective, load_scheme
from ...objectives.settings import NEEDS, japanese_objectives
from ...objectives.tags import SPARE_TAGS, Taggings, choose_tagging, taggings, typology_vectors, with_spare_tags
from ..plan import Cell, Corpus, Evaluation
from ..spec import CELL_SECTIONS, SearchSettings
from ..spec_file import flatten
from ..steps import KINDS
from .axes import describe, is_plugin, size_in_pairs
from .grid import GridCell
from .published import Published
from .search_space import REDUCTION, Space
from .step_list import Steps
from .tasks import languages_of
from .text_planner import TextPlanner

SACREBLEU = version("sacrebleu")
"""Part of each score's key, so that an upgrade leaves no table with two signatures."""


def _objectives(pretrain: str, own: dict[str, Objective], languages: Sequence[str]) -> dict[str, list[str]]:
    """Those that take turns on each language. One for which `pretrain` names none gets MASS."""
    built_in = japanese_objectives(pretrain)
    for name, objective in own.items():
        for wanted in objective.languages:
            if not any(same_language(wanted, language) for language in languages):
                raise InputError(f"sweep.pretrain: {name} needs data.monolingual.{wanted}.")
    return {
        language: [
            *(built_in if parse_language(language).is_japanese else ["MASS"] if built_in else []),
            *(name for name, found in own.items() if any(same_language(language, code) for code in found.languages)),
        ]
        or ["MASS"]
        for language in languages
    }


class CellPlanner:
    """`source_of` gives a plug-in's source."""

    def __init__(
        self, cell: GridCell, label: str, text: TextPlanner, steps: Steps, source_of: Callable[[str], str], narrow: bool
    ) -> None:
        self._narrow = narrow
        self._axes, self._spec, self._task, self._changes = cell.axes, cell.spec, cell.task, cell.changes
        self._label, self._text, self._steps, self._source_of = label, text, steps, source_of
        size = size_in_pairs(cell.axes["size"])
        self._samples = {direction: text.sample(direction, size) for direction in cell.task.train}
        self._vocabulary = text.vocabulary(cell.spec.vocabulary, list(self._samples.values()))
        self._architecture = cell.spec.model.architecture(cell.spec.training.recipe)
        self._plugins = {name: source_of(name) for name in cell.axes["pretrain"].split("+") if is_plugin(name)}
        self._pretraining = self._pretrain()

    def _pretrain(self) -> str | None:
        name, spec, texts = self._axes["pretrain"], self._spec, self._text.monolingual()
        if name == "none":
            return None
        if not texts:
            raise InputError(f"sweep.pretrain: {name} needs text under data.monolingual.")
        if len(self._plugins) > SPARE_TAGS:
            raise InputError(f"sweep.pretrain: {name} joins more than {SPARE_TAGS} objectives of your own.")
        plugins = {plugin: load_objective(plugin, source) for plugin, source in self._plugins.items()}
        inputs = {"vocabulary": self._vocabulary}
        for language, text in texts.items():
            inputs[language] = self._text.encode(text.corpus, language, self._vocabulary)
            inputs[f"{language} keep"] = text.keep
        needs = [NEEDS[objective] for objective in japanese_objectives(name)]
        # The rule is left out of the key of a pre-training that reorders nothing.
        reorders = plugins or any(need.reorders for need in needs)
        settings = spec.pretraining if reorders else replace(spec.pretraining, reorder="reverse")
        if any(need.bunsetsu for need in (*needs, *plugins.values())):
            if not (japanese := [language for language in texts if parse_language(language).is_japanese]):
                raise InputError(f"sweep.pretrain: {name} works on Japanese, and needs data.monolingual.ja.")
            heads = settings.reorder == "dependency" or any(plugin.heads for plugin in plugins.values())
            inputs |= {f"{code} bunsetsu": self._text.bunsetsu(code, self._vocabulary, heads) for code in japanese}
        tokens = sum(self._text.tokens(text, language) for language, text in texts.items())
        recipe = spec.training.recipe
        shaping = ("pretraining.", "model.", "vocabulary.", "data.", "training.recipe")
        own = {dotted: value for dotted, value in self._changes.items() if dotted.startswith(shaping)}
        more: dict[str, Any] = {"plugins": self._plugins} if plugins else {}
        return self._steps.add(
            "pretrain",
            f"{name} {describe(own)}".strip(),
            inputs,
            cost=training_cost(self._architecture, spec.vocabulary.size, spec.pretraining, recipe, tokens),
            architecture=self._architecture,
            recipe=recipe,
            settings=settings,
            objectives=_objectives(name, plugins, list(texts)),
            **more,
        )

    def _taggings(self) -> Taggings:
        task, scheme = self._task, self._axes["tags"]
        if not is_plugin(scheme):
            return taggings(scheme, task.sources, task.targets)
        sources = sorted({languages_of(direction)[0] for direction in (*task.train, *task.dev, *task.test)})
        table = taggings(scheme, sources, task.targets, load_scheme(scheme, self._source_of(scheme)))
        reserved = self._steps.by_id[self._vocabulary].settings["tags"]
        return with_spare_tags(table, reserved, SPARE_TAGS - len(self._plugins))

    def _training(self) -> tuple[dict[str, str], Cost, dict[str, Any]]:
        """The inputs, cost and settings of its training."""
        spec, task, tags, pretrained = self._spec, self._task, self._taggings(), self._pretraining
        for direction in (*task.dev, *task.test):
            try:
                choose_tagging(tags, *languages_of(direction))
            except InputError as error:
                raise InputError(f"tasks.{self._axes['task']}: cannot translate {direction}: {error}") from None
        inputs = {"vocabulary": self._vocabulary} | ({"pretrained": pretrained} if pretrained else {})
        inputs |= {f"train {direction} keep": sample.keep for direction, sample in self._samples.items()}
        if self._narrow:
            inputs["writes"] = self._text.pieces(task.targets, self._vocabulary)
        for split, directions in (("train", task.train), ("dev", task.dev)):
            for direction in directions:
                (corpus,) = self._text.corpora.parallel(direction, split)
                for language in corpus.sides:
                    inputs[f"{split} {direction} {language}"] = self._text.encode(corpus, language, self._vocabulary)
        tokens = sum(
            self._text.tokens(sample, languages_of(direction)[1]) for direction, sample in self._samples.items()
        )
        cost = training_cost(self._architecture, spec.vocabulary.size, spec.training, spec.training.recipe, tokens)
        settings = {
            "architecture": self._architecture,
            "settings": spec.training,
            "directions": {"train": task.train, "dev": task.dev},
            "temperature": task.temperature,
            "taggings": tags,
            "typology": typology_vectors(self._axes["tags"], task.targets, spec.typology, self._axes["seed"]),
            "seed": self._axes["seed"],
        }
        return inputs, cost, settings

    def search(self, space: Space, settings: SearchSettings) -> str:
        """The step that tunes on this cell. No test text is among its inputs."""
        (inputs, cost, training), own = self._training(), self._spec.training
        search = {"candidates": settings.candidates, "seed": settings.seed}
        return self._steps.add(
            "search",
            self._label,
            inputs,
            cost=cost._replace(
                work=cost.work * settings.candidates * settings.rungs / REDUCTION ** (settings.rungs - 1)
            ),
            options={"at_once": settings.at_once},
            space=space,
            rungs=settings.rungs,
            measure=selection(own.select_by, own.recipe),
            search=search | {"training": training, "version": KINDS["train"].version},
        )

    def _evaluate(
        self, model: str, direction: str, corpus: Corpus, pivot: str | None, published: Published
    ) -> Evaluation:
        add, scoring, languages = self._steps.add, self._spec.scoring, self._text.corpora.languages
        label = f"{self._label}, {direction} {corpus.name or ''}".rstrip() + f" through {pivot}" * bool(pivot)
        source, target = languages_of(direction)
        sets = len(self._text.corpora.parallel(direction, "test"))
        reference = (corpus.sides | corpus.references)[target]
        declared = sorted({code for pair in self._spec.data.parallel for code in languages_of(pair)})
        for code in scoring.tokenize if isinstance(scoring.tokenize, dict) else ():
            if not any(same_language(code, language) for language in (*declared, *languages)):
                raise InputError(f"scoring.tokenize: '{code}' is none of {', '.join(declared)}.")
        hypotheses = corpus.sides[source]
        for leg in (f"{source}-{pivot}", f"{pivot}-{target}") if pivot else (direction,):
            inputs = {"model": model, "source": hypotheses}
            hypotheses = add("translate", label, inputs, direction=leg, settings=self._spec.decoding)
        both = {"hypotheses": hypotheses, "reference": reference}
        metric = {"tokenize": scoring.tokeniser(target), "lowercase": scoring.lowercase, "sacrebleu": SACREBLEU}
        among = languages if scoring.detect_among == "sweep" else None
        result = self._axes | {"direction": direction, "test_set": corpus.name}
        return Evaluation(
            direction=direction,
            zero_shot=direction not in self._task.train,
            reference=reference,
            hypotheses=hypotheses,
            score=add("score", label, both, **metric),
            languages=add("detect", label, {"text": hypotheses}, language=target, among=among),
            reference_languages=add("detect", f"{target} reference", {"text": reference}, language=target, among=among),
            test_set=corpus.name,
            published={} if pivot else published.scores(result, sets),
            pivot=pivot,
        )

    def cell(self, search: str | None, baselines: Sequence[int | None], published: Published) -> Cell:
        """`search` is the step whose winner it takes."""
        inputs, cost, arguments = self._training()
        options = {"features": self._spec.typology} if arguments["typology"] else {}
        inputs |= {"tuned": search} if search else {}
        training = self._steps.add("train", self._label, inputs, cost=cost, options=options, **arguments)
        settings = flatten(
            {section: asdict(getattr(self._spec, section)) for section in CELL_SECTIONS if section != "tasks"}
        )
        settings |= flatten({"task": asdict(self._task), "model": asdict(self._architecture)})
        overridden = {dotted: value for dotted, value in self._changes.items() if dotted not in self._axes}
        evaluations = [
            self._evaluate(training, direction, corpus, pivot, published)
            for pivot in dict.fromkeys([None, self._task.pivot])
            for direction in self._task.test
            if not (pivot and direction in self._task.train)
            for corpus in self._text.corpora.parallel(direction, "test")
        ]
        first, *further = baselines
        return Cell(self._axes, overridden, settings, self._pretraining, training, evaluations, first, further)
