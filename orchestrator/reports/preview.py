"""Shows what the encoder sees and the decoder predicts, under each objective and tag scheme of a sweep."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, islice
from random import Random

from ...datasets.bunsetsu.alignment import align
from ...datasets.bunsetsu.parsers import shared_parser
from ...datasets.formats import sentences
from ...datasets.language import parse_language
from ...datasets.vocabulary import START, Vocabulary, learn_vocabulary
from ...objectives.example import predict_all
from ...objectives.mixture import Maker, makers
from ...objectives.noise import Noise, Sentence
from ...objectives.plugins import Objective
from ...objectives.settings import NEEDS, NoiseSettings
from ...objectives.tags import MASK, choose_tagging
from ...objectives.translation import tag_ids
from ..graph.outputs import Ref
from ..planning.planner import Planned
from ..steps.japanese import Align, Parse
from ..steps.native import Native
from ..steps.outputs import Pieces, Text, Tokens
from ..steps.reading import Read
from ..steps.text import Encode, LearnVocabulary
from ..steps.training import Monolingual, Pretrain, Train
from ..store.state import State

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
    def __init__(self, planned: Planned, count: int, japanese: Sequence[str]) -> None:
        self._graph, self._state = planned.graph, State(planned.plan.nodes, planned.store)
        self._count, self._japanese = count, japanese
        self.stand_ins: dict[Ref[Pieces], Vocabulary] = {}

    def _head(self, text: Ref[Text], count: int) -> Iterator[str]:
        """The first lines of the user's files."""
        read = self._graph.maker(text, Read)
        return islice(chain.from_iterable(map(sentences, read.files())), min(count, read.limit or count))

    def _lines_of(self, tokens: Ref[Tokens]) -> Iterator[str]:
        return self._head(self._graph.maker(tokens, Encode).text, self._count)

    def _vocabulary(self, ref: Ref[Pieces]) -> Vocabulary:
        if pieces := self._state.whole(ref):
            return pieces.vocabulary()
        if ref not in self.stand_ins:
            step = self._graph.maker(ref, LearnVocabulary)
            text = {
                language: [line for kept in texts for line in self._head(kept.text, VOCABULARY_LINES)]
                for language, texts in sorted(step.texts.items())
            }
            japanese = [language for language in text if parse_language(language).is_japanese]
            self.stand_ins[ref] = learn_vocabulary(text, step.tags, step.vocabulary, japanese)
        return self.stand_ins[ref]

    def _sentence(self, line: str, text: Monolingual, vocabulary: Vocabulary) -> Sentence:
        (tokens,) = vocabulary.encode([line.strip()])
        if not text.bunsetsu:
            return Sentence(tokens)
        step = self._graph.maker(self._graph.maker(text.bunsetsu, Align).parses, Parse)
        (parse,) = shared_parser(step.parser, step.knp).parse([line], step.heads)
        return Sentence(tokens, align(line, parse, tokens, vocabulary) if parse else ())

    def pretraining(self, step: Pretrain) -> Iterator[tuple[str, list[str]]]:
        vocabulary, table = self._vocabulary(step.family.vocabulary), makers(step.plugins)
        for text in step.texts:
            chosen = self._japanese if parse_language(text.language).is_japanese else None
            lines = [line for line in chosen or self._lines_of(text.tokens.text) if line.strip()]
            parsed = [self._sentence(line, text, vocabulary) for line in lines]
            for objective in text.objectives:
                shown = []
                for seed, (line, sentence) in enumerate(zip(lines, parsed, strict=True)):
                    shown.append(f"sentence {line}")
                    shown += show_objective(table[objective], text.language, sentence, step.noise, vocabulary, seed)
                title = f"{objective} on {text.language}"
                if objective in NEEDS and NEEDS[objective].reorders:
                    title += f", reorder: {step.noise.reorder}"
                yield title, shown

    def translation(self, step: Train, scheme: str) -> Iterator[tuple[str, list[str]]]:
        if not isinstance(step.family, Native):
            return
        vocabulary, taggings = self._vocabulary(step.family.vocabulary), step.family.taggings
        for pairs in step.lesson.data:
            prefix, start = tag_ids(choose_tagging(taggings, pairs.source_language, pairs.target_language), vocabulary)
            shown = []
            for pair in zip(self._lines_of(pairs.source), self._lines_of(pairs.target), strict=False):
                source, target = vocabulary.encode([line.strip() for line in pair])
                example = predict_all(prefix + source, target, start)
                given = "" if start == START else f"(starts from {vocabulary.name(start)}) "
                shown.append(f"encoder  {' '.join(map(vocabulary.name, example.source))}")
                shown.append(f"decoder  {given}{' '.join(map(vocabulary.name, example.target))}")
            yield f"{pairs.direction}, tags: {scheme}, targets: {' '.join(taggings)}", shown


def preview_text(planned: Planned, count: int, japanese: Sequence[str]) -> str:
    """Examples from the first `count` lines of each corpus; `japanese` replaces the Japanese monolingual ones."""
    preview, cells = _Preview(planned, count, japanese), planned.plan.cells
    sections: dict[str, list[str]] = {}
    for pretraining in planned.graph.all(Pretrain):
        sections |= preview.pretraining(pretraining)
    for (_, scheme), cell in {(cell.axes["task"], cell.axes["tags"]): cell for cell in cells}.items():
        sections |= preview.translation(planned.graph.maker(cell.training, Train), scheme)
    parts = ["\n  ".join([title, *lines]) for title, lines in sections.items()]
    if preview.stand_ins:
        parts.append(
            f"These pieces were learnt from the first {VOCABULARY_LINES:,} lines of each corpus. "
            "Once the sweep has run, --out shows its own."
        )
    return "\n\n".join(parts) + "\n"
