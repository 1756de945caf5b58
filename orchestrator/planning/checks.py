"""What can be refused only once the corpora are read or parsed, and is, before any training."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from ...datasets.bunsetsu.parsers import check_unparsed
from ...datasets.errors import InputError
from ...datasets.formats import check_documents, check_traits
from ...datasets.formats.reading import File
from ...datasets.text import overlong_error
from ...datasets.traits import SPELLINGS, mismatch
from ...datasets.vocabulary import MAX_SOURCE_TOKENS
from ..graph.graph import Graph
from ..graph.outputs import Ref
from ..metrics.references import check_blanks
from ..steps.corpora import Clean, Sample
from ..steps.japanese import Parse
from ..steps.native import Native
from ..steps.outputs import Text
from ..steps.reading import Read
from ..steps.training import Train
from ..store.state import State
from .plan import Corpus, Plan

MAX_DEV_IN_TEST = 0.05
"""Published dev and test sets share a few stock phrases, and are used as they are."""
MAX_DEV_BYTES = MAX_SOURCE_TOKENS
"""A token has a byte or more. Validation's memory grows with the square of a line's tokens."""


class Checks:
    """Each looks only at what is in the store by now."""

    def __init__(self, plan: Plan, graph: Graph, state: State) -> None:
        self._plan, self._graph, self._state = plan, graph, state

    def corpora(self) -> None:
        if self._state.missing(self._plan.all(Read)):
            return
        for corpus in self._plan.corpora:
            self._sides(corpus)
            for language, text in corpus.sides.items():
                for file, traits in self._files(text):
                    check_traits(file, traits)
                if not corpus.clean:
                    self._evaluation_lines(corpus, text)
                    self._like_training(corpus, language, text)
            self._further_references(corpus)
            self._sizes(corpus)

    def dev_against_test(self) -> None:
        for pair in self._plan.dev_and_test:
            if (shared := self._state.get(pair.shared)) and shared.share > MAX_DEV_IN_TEST and not pair.evaluation_only:
                raise InputError(
                    f"{pair.dev} shares {shared.sentences:,} {pair.language} sentences with {pair.test}. "
                    "Dev chooses the checkpoint, so it must not hold test data."
                )

    def parses(self) -> None:
        for step in self._graph.all(Parse):
            if parses := self._state.get(step.ref):
                check_unparsed(step.label, parses.unparsed, parses.sentences, step.max_unparsed)

    def test_lengths(self) -> None:
        """Dev and test lines are never dropped, so one that cannot be translated is refused before any training."""
        for vocabulary, source in dict.fromkeys(
            (family.vocabulary, evaluation.source)
            for cell in self._plan.cells
            if isinstance(family := self._graph.maker(cell.training, Train).family, Native)
            for evaluation in (*cell.evaluations, *cell.dev.values())
        ):
            if not (pieces := self._state.whole(vocabulary)):
                continue
            for number, line in enumerate(self._state.whole(source) or (), 1):
                if len(line.encode()) < MAX_SOURCE_TOKENS:  # a token has a byte or more
                    continue
                if (tokens := len(pieces.vocabulary().encode([line.strip()])[0])) > MAX_SOURCE_TOKENS:
                    raise InputError(
                        f"{self._plan.label(source)}: sentence {number} has {tokens:,} tokens; the limit is "
                        f"{MAX_SOURCE_TOKENS:,}. Split it."
                    )

    def _sides(self, corpus: Corpus) -> None:
        """File by file, since equal totals could hide two errors."""
        refs = list(corpus.sides.values())
        texts = [self._state[ref] for ref in refs]
        for index, counts in enumerate(zip(*(text.lines_by_file for text in texts), strict=True)):
            paths = [self._plan.origins[ref.id].paths[index] for ref in refs]
            if len(set(counts)) > 1:
                sides = " but ".join(f"{path} has {lines:,} lines" for path, lines in zip(paths, counts, strict=True))
                raise InputError(f"{corpus.place}: {sides}. The sides must match line for line.")
            if not counts[0]:
                skipped = "".join(f"; {count:,} {what}" for what, count in texts[0].notes.items())
                raise InputError(f"{corpus.place}: {paths[0]} is empty{skipped}.")
            documents = [text.documents_by_file[index] for text in texts]
            check_documents(f"{corpus.place}: the sides", dict(zip(paths, documents, strict=True)))
        if len({self._state.known[ref.id].content() for ref in refs}) < len(refs):
            raise InputError(f"{corpus.place}: both languages have the same text.")

    def _further_references(self, corpus: Corpus) -> None:
        """They may be blank on any line."""
        for language, texts in corpus.further_references.items():
            wanted = self._state[corpus.sides[language]].lines
            for text in texts:
                if (lines := self._state[text].lines) != wanted:
                    raise InputError(
                        f"{corpus.place}.references: {self._plan.label(text)} has {lines:,} lines, "
                        f"but the test set has {wanted:,}."
                    )
                for (file, traits), overlong in zip(self._files(text), self._state[text].overlong_by_file, strict=True):
                    if overlong:
                        raise overlong_error(str(file.path), overlong)
                    check_traits(file, traits)
                self._like_training(corpus, language, text)

    def _files(self, text: Ref[Text]) -> Iterator[tuple[File, Counter[str]]]:
        """Each file that was read, with its traits. A limit on lines may have spared the last ones."""
        files = self._graph.maker(text, Read).files()
        return zip(files, map(Counter, self._state[text].traits_by_file), strict=False)

    def _evaluation_lines(self, corpus: Corpus, ref: Ref[Text]) -> None:
        """Dev and test lines are never dropped. Dev may have lines as long as those that are trained on."""
        if not (text := self._state.whole(ref)):
            return
        lines, most = iter(text), max((step.max_characters for step in self._graph.all(Clean)), default=0)
        for (file, _), count, overlong in zip(
            self._files(ref), text.lines_by_file, text.overlong_by_file, strict=False
        ):
            if overlong:
                raise overlong_error(str(file.path), overlong)
            blank, unit = 0, "line" if file.reading.reader == "text" else "sentence"
            for number, line in enumerate(islice(lines, count), 1):
                blank += not line.strip()
                if corpus.split == "dev" and len(line) > most and (size := len(line.encode())) > MAX_DEV_BYTES:
                    problem = f"has {size:,} bytes; the limit for dev is {MAX_DEV_BYTES:,}. Split or remove it."
                    raise file.error(number, problem, unit)
            check_blanks(str(file.path), blank, count)

    def _like_training(self, corpus: Corpus, language: str, text: Ref[Text]) -> None:
        """A model writes as its training text is written, and would be marked wrong for it."""
        training = [
            other for other in self._plan.corpora if other.clean and language in other.sides and len(other.sides) > 1
        ]
        training = [other for other in training if other.variant == corpus.variant] or training
        learnt = sum((traits for other in training for _, traits in self._files(other.sides[language])), Counter())
        name = f"the {language} text of {', '.join(other.place for other in training)}"
        for file, traits in self._files(text):
            problem = mismatch([(str(file.path), traits), (name, learnt)], SPELLINGS)
            if problem and file.reading.format != "verbatim":
                way_out = f"If that is meant, give {corpus.place} as plain lines with `format: verbatim`."
                raise InputError(f"{problem}. {way_out}")

    def _sizes(self, corpus: Corpus) -> None:
        if not corpus.clean:
            return
        lines = self._state[next(iter(corpus.sides.values()))].lines
        start, stop = self._graph.maker(corpus.clean, Clean).slice or (0, lines)
        if stop > lines:
            raise InputError(f"{corpus.place}: the slice stops at {stop:,}, but there are {lines:,} lines.")
        for sample in self._graph.all(Sample):
            if sample.keep == corpus.clean and sample.size > stop - start:
                raise InputError(
                    f"A `size` or `cap` of {sample.size:,} is more than the {stop - start:,} lines of "
                    f"{corpus.place}. Use `all`, or give that pair a `cap` no larger than it is."
                )
