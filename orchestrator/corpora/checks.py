"""What can be refused only once the corpora are read or parsed, and is, before any training."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

from ...datasets.bunsetsu.parsers import check_unparsed
from ...datasets.cleaning import fingerprint
from ...datasets.errors import InputError
from ...datasets.formats import check_documents, check_traits
from ...datasets.formats.reading import File, Reading
from ...datasets.text import overlong_error, sharded_lines
from ...datasets.traits import SPELLINGS, mismatch
from ...datasets.vocabulary import MAX_SOURCE_TOKENS, Vocabulary
from ..evidence.references import check_blanks
from ..plan import Corpus
from ..state import State

MAX_DEV_IN_TEST = 0.05
"""Published dev and test sets share a few stock phrases, and are used as they are."""
MAX_DEV_BYTES = MAX_SOURCE_TOKENS
"""A token has a byte or more. Validation's memory grows with the square of a line's tokens."""


def _check_sides(state: State, corpus: Corpus) -> None:
    """File by file, since equal totals could hide two errors."""
    steps, reads = state.plan.steps, list(corpus.sides.values())
    for index, counts in enumerate(zip(*(state[read].info["lines_by_file"] for read in reads), strict=True)):
        paths = [steps[read].files[index].path for read in reads]
        if len(set(counts)) > 1:
            sides = " but ".join(f"{path} has {lines:,} lines" for path, lines in zip(paths, counts, strict=True))
            raise InputError(f"{corpus.place}: {sides}. The sides must match line for line.")
        if not counts[0]:
            skipped = "".join(f"; {count:,} {what}" for what, count in state[reads[0]].info["notes"].items())
            raise InputError(f"{corpus.place}: {paths[0]} is empty{skipped}.")
        documents = [state[read].info["documents_by_file"][index] for read in reads]
        check_documents(f"{corpus.place}: the sides", dict(zip(paths, documents, strict=True)))
    if len({state[read].content() for read in corpus.sides.values()}) < len(corpus.sides):
        raise InputError(f"{corpus.place}: both languages have the same text.")


def _files(state: State, read: str) -> Iterator[tuple[File, Counter[str]]]:
    """Each file that a step has read, with its traits. A limit on lines may have spared it the last ones."""
    step = state.plan.steps[read]
    for file, reading, traits in zip(
        step.files, step.settings["readings"], state[read].info["traits_by_file"], strict=False
    ):
        yield File(Path(file.path), Reading(**reading)), Counter(traits)


def _check_evaluation_lines(state: State, corpus: Corpus, read: str) -> None:
    """Dev and test lines are never dropped. Dev may have lines as long as those that are trained on."""
    info, lines = state[read].info, sharded_lines(state[read].folder)
    cleanings = [step for step in state.plan.steps.values() if step.kind == "clean"]
    max_characters = max((step.settings["max_characters"] for step in cleanings), default=0)
    for (file, _), count, overlong in zip(
        _files(state, read), info["lines_by_file"], info["overlong_by_file"], strict=False
    ):
        if overlong:
            raise overlong_error(str(file.path), overlong)
        blank, unit = 0, "line" if file.reading.reader == "text" else "sentence"
        for number, line in enumerate(islice(lines, count), 1):
            blank += not line.strip()
            if corpus.split == "dev" and len(line) > max_characters and len(line.encode()) > MAX_DEV_BYTES:
                problem = (
                    f"has {len(line.encode()):,} bytes; the limit for dev is {MAX_DEV_BYTES:,}. Split or remove it."
                )
                raise file.error(number, problem, unit)
        check_blanks(str(file.path), blank, count)


def _check_like_training(state: State, corpus: Corpus, language: str) -> None:
    """A model writes as its training text is written, and would be marked wrong for it."""
    training = [
        other
        for other in state.plan.corpora
        if other.split == "train" and language in other.sides and len(other.sides) > 1
    ]
    training = [other for other in training if other.variant == corpus.variant] or training
    learnt = sum((traits for other in training for _, traits in _files(state, other.sides[language])), Counter())
    name = f"the {language} text of {', '.join(other.place for other in training)}"
    for file, traits in _files(state, corpus.sides[language]):
        problem = mismatch([(str(file.path), traits), (name, learnt)], SPELLINGS)
        if problem and file.reading.format != "verbatim":
            way_out = f"If that is meant, give {corpus.place} as plain lines with `format: verbatim`."
            raise InputError(f"{problem}. {way_out}")


def _check_text(state: State, corpus: Corpus) -> None:
    for language, read in corpus.sides.items():
        for file, traits in _files(state, read):
            check_traits(file, traits)
        if corpus.split != "train":
            _check_evaluation_lines(state, corpus, read)
            _check_like_training(state, corpus, language)


def _check_sizes(state: State, corpus: Corpus) -> None:
    assert corpus.clean
    lines = state[next(iter(corpus.sides.values()))].info["lines"]
    start, stop = state.plan.steps[corpus.clean].settings["slice"] or (0, lines)
    if stop > lines:
        raise InputError(f"{corpus.place}: the slice stops at {stop:,}, but there are {lines:,} lines.")
    for step in state.plan.steps.values():
        if step.kind == "sample" and step.inputs["keep"] == corpus.clean and step.settings["size"] > stop - start:
            raise InputError(
                f"A `size` or `cap` of {step.settings['size']:,} is more than the {stop - start:,} lines of "
                f"{corpus.place}. Use `all`, or give that pair a `cap` no larger than it is."
            )


class Shared(NamedTuple):
    dev: Corpus
    test: Corpus
    language: str
    sentences: int
    share: float
    """Of the smaller of the two."""


def dev_in_test(state: State) -> Iterator[Shared]:
    @cache
    def sentences(read: str) -> set[str]:
        entry = state.entry(read)
        return set(map(fingerprint, sharded_lines(entry.folder))) - {""} if entry else set()

    corpora = state.plan.corpora
    for dev, test in product(*([corpus for corpus in corpora if corpus.split == split] for split in ("dev", "test"))):
        for language in sorted(dev.sides.keys() & test.sides.keys()):
            one, other = sentences(dev.sides[language]), sentences(test.sides[language])
            if both := len(one & other):
                yield Shared(dev, test, language, both, both / min(len(one), len(other)))


def check_corpora(state: State) -> None:
    for corpus in state.plan.corpora:
        _check_sides(state, corpus)
        _check_text(state, corpus)
        if corpus.clean:
            _check_sizes(state, corpus)
    for shared in dev_in_test(state):
        if shared.share > MAX_DEV_IN_TEST and not shared.test.evaluation_only:
            raise InputError(
                f"{shared.dev.place} shares {shared.sentences:,} {shared.language} sentences with {shared.test.place}. "
                "Dev chooses the checkpoint, so it must not hold test data."
            )


def check_parses(state: State) -> None:
    for step_id, step in state.plan.steps.items():
        if step.kind == "parse" and (entry := state.entry(step_id)):
            check_unparsed(step.label, entry.info["unparsed"], entry.info["sentences"], step.options["max_unparsed"])


def check_test_lengths(state: State) -> None:
    """Test lines are never dropped, so one that no model could translate is refused before any is trained."""
    steps = state.plan.steps
    for vocabulary, source in dict.fromkeys(
        (steps[step.inputs["model"]].inputs["vocabulary"], step.inputs["source"])
        for step in steps.values()
        if step.kind == "translate" and steps[step.inputs["source"]].kind == "read"  # not a pivot's second leg
    ):
        if not (pieces := state.entry(vocabulary)):
            continue
        for number, line in enumerate(sharded_lines(state[source].folder), 1):
            if len(line.encode()) >= MAX_SOURCE_TOKENS:  # a token has a byte or more
                tokens = len(Vocabulary.load(pieces.folder).encode([line.strip()])[0])
                if tokens > MAX_SOURCE_TOKENS:
                    raise InputError(
                        f"{steps[source].label}: sentence {number} has {tokens:,} tokens; the limit is "
                        f"{MAX_SOURCE_TOKENS:,}. Split it."
                    )
