"""Shows what the encoder sees and the decoder predicts, under each objective and tag scheme of a sweep."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, islice
from pathlib import Path
from random import Random

from pydantic import TypeAdapter

from ..datasets.bunsetsu.alignment import align
from ..datasets.bunsetsu.knp_settings import KnpSettings
from ..datasets.bunsetsu.parsers import shared_parser
from ..datasets.formats import sentences
from ..datasets.formats.reading import File, Reading
from ..datasets.settings import VocabularySettings
from ..datasets.vocabulary import START, Vocabulary, learn_vocabulary
from ..objectives.example import predict_all
from ..objectives.mixture import Maker, makers
from ..objectives.noise import Noise, Sentence
from ..objectives.plugins import Objective
from ..objectives.settings import NEEDS, NoiseSettings
from ..objectives.tags import MASK, Taggings, choose_tagging
from ..objectives.translation import tag_ids
from .plan import Step
from .planning.tasks import languages_of
from .state import State

VOCABULARY_LINES = 20_000


class _NoHiding(Noise):
    def hide(self, tokens: list[int], positions: Iterable[int]) -> list[int]:
        return tokens


def _shown(tokens: Sequence[int], units: Sequence[int], vocabulary: Vocabulary) -> str:
    """`units` numbers the bunsetsu of each token with a negative, and has other values elsewhere."""
    groups = groupby(zip(tokens, units, strict=True), key=lambda pair: min(pair[1], 0))
    parts = [(unit, " ".join(vocabulary.name(token) for token, _ in group)) for unit, group in groups]
    return "".join(
        f"{' | ' if unit and parts[index - 1][0] else ' '}{text}" if index else text
        for index, (unit, text) in enumerate(parts)
    )


def show_objective(
    maker: Maker, language: str, sentence: Sentence, settings: NoiseSettings, vocabulary: Vocabulary, seed: int
) -> list[str]:
    if (found := len(sentence.bunsetsu)) < maker.bunsetsu:
        reason = f"it has {'one' if found == 1 else found} bunsetsu" if found else "it cannot be parsed"
        return [f"left out: {reason}"]
    # The same draws on a sentence of bunsetsu numbers tell where each token of the example came from. That does not
    # hold for a plug-in, which may look at the tokens.
    numbers = [-1 - index for index, span in enumerate(sentence.bunsetsu) for _ in range(span.start, span.end)]
    numbers = [] if isinstance(maker.make, Objective) else numbers
    example, traced = (
        maker.example(
            language,
            text,
            kind(settings, Random(seed), vocabulary.tags[MASK], vocabulary.pieces),
            vocabulary,
        )
        for kind, text in ((Noise, sentence), (_NoHiding, replace(sentence, tokens=numbers or sentence.tokens)))
    )
    return [
        f"encoder  {_shown(example.source, traced.source, vocabulary)}",
        f"decoder  {_shown(example.target, traced.target, vocabulary)}",
    ]


class _Preview:
    def __init__(self, state: State, count: int, japanese: Sequence[str]) -> None:
        self._state, self._steps, self._count, self._japanese = state, state.plan.steps, count, japanese
        self.stand_ins: dict[str, Vocabulary] = {}

    def _head(self, step_id: str, count: int) -> Iterator[str]:
        """The first lines of a read step's files, or of those behind an encode step."""
        read = self._steps[self._steps[step_id].inputs.get("text", step_id)]
        files = zip(read.files, read.settings["readings"], strict=True)
        lines = chain.from_iterable(sentences(File(Path(file.path), Reading(**own))) for file, own in files)
        return islice(lines, min(count, read.settings["limit"] or count))

    def _vocabulary(self, training: Step) -> Vocabulary:
        step_id = training.inputs["vocabulary"]
        if entry := self._state.entry(step_id):
            return Vocabulary.load(entry.folder)
        if step_id not in self.stand_ins:
            step = self._steps[step_id]
            text = {
                language: [
                    line
                    for n in range(count)
                    for line in self._head(step.inputs[f"{language} text {n}"], VOCABULARY_LINES)
                ]
                for language, count in step.settings["corpora"].items()
            }
            settings = VocabularySettings(**step.settings["settings"])
            self.stand_ins[step_id] = learn_vocabulary(text, step.settings["tags"], settings)
        return self.stand_ins[step_id]

    def _sentence(self, line: str, pretraining: Step, language: str, vocabulary: Vocabulary) -> Sentence:
        (tokens,) = vocabulary.encode([line.strip()])
        if not (aligned := pretraining.inputs.get(f"{language} bunsetsu")):
            return Sentence(tokens)
        step = self._steps[self._steps[aligned].inputs["parses"]]
        parser = shared_parser(step.settings["parser"], KnpSettings(**step.options["knp"]))
        (parse,) = parser.parse([line], step.settings["heads"])
        return Sentence(tokens, align(line, parse, tokens, vocabulary) if parse else ())

    def pretraining(self, step: Step) -> Iterator[tuple[str, list[str]]]:
        vocabulary, table = self._vocabulary(step), makers(step.settings.get("plugins", {}))
        settings = NoiseSettings(**{name: step.settings["settings"][name] for name in vars(NoiseSettings())})
        for language, objectives in step.settings["objectives"].items():
            chosen = self._japanese if language == "ja" else None
            lines = [line for line in chosen or self._head(step.inputs[language], self._count) if line.strip()]
            parsed = [self._sentence(line, step, language, vocabulary) for line in lines]
            for objective in objectives:
                shown = []
                for seed, (line, sentence) in enumerate(zip(lines, parsed, strict=True)):
                    shown += [
                        f"sentence {line}",
                        *show_objective(table[objective], language, sentence, settings, vocabulary, seed),
                    ]
                reorders = objective in NEEDS and NEEDS[objective].reorders
                yield f"{objective} on {language}{f', reorder: {settings.reorder}' * reorders}", shown

    def translation(self, step: Step, scheme: str) -> Iterator[tuple[str, list[str]]]:
        vocabulary, taggings = self._vocabulary(step), TypeAdapter(Taggings).validate_python(step.settings["taggings"])
        for direction in step.settings["directions"]["train"]:
            languages = languages_of(direction)
            prefix, start = tag_ids(choose_tagging(taggings, *languages), vocabulary)
            sides = (self._head(step.inputs[f"train {direction} {language}"], self._count) for language in languages)
            shown = []
            for pair in zip(*sides, strict=False):
                source, target = vocabulary.encode([line.strip() for line in pair])
                example = predict_all(prefix + source, target, start)
                given = "" if start == START else f"(starts from {vocabulary.name(start)}) "
                shown.append(f"encoder  {' '.join(map(vocabulary.name, example.source))}")
                shown.append(f"decoder  {given}{' '.join(map(vocabulary.name, example.target))}")
            yield f"{direction}, tags: {scheme}, targets: {' '.join(taggings)}", shown


def preview_text(state: State, count: int, japanese: Sequence[str]) -> str:
    """Examples from the first `count` lines of each corpus; `japanese` replaces the Japanese monolingual ones."""
    preview, plan = _Preview(state, count, japanese), state.plan
    sections: dict[str, list[str]] = {}
    for step_id in dict.fromkeys(cell.pretraining for cell in plan.cells if cell.pretraining):
        sections |= preview.pretraining(plan.steps[step_id])
    for (_, scheme), cell in {(cell.axes["task"], cell.axes["tags"]): cell for cell in plan.cells}.items():
        sections |= preview.translation(plan.steps[cell.training], scheme)
    parts = ["\n  ".join([title, *lines]) for title, lines in sections.items()]
    if preview.stand_ins:
        parts.append(
            f"These pieces were learnt from the first {VOCABULARY_LINES:,} lines of each corpus. "
            "Once the sweep has run, --out shows its own."
        )
    return "\n\n".join(parts) + "\n"
