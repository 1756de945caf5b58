"""What can be refused only once the corpora are read or parsed, and is, before any training."""

from collections.abc import Iterator
from functools import cache
from itertools import product, zip_longest
from typing import NamedTuple

from ...datasets.bunsetsu.parsers import check_unparsed
from ...datasets.cleaning import fingerprint
from ...datasets.errors import InputError
from ...datasets.text import sharded_lines
from ...datasets.vocabulary import MAX_SOURCE_TOKENS, Vocabulary
from ..plan import Corpus
from ..state import State

MAX_DEV_IN_TEST = 0.05
"""Published dev and test sets share a few stock phrases, and are used as they are."""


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
        for own in zip_longest(*documents, fillvalue="nothing") if all(documents) else ():
            if len(set(own)) > 1:
                raise InputError(
                    f"{corpus.place}: the sides do not match. Where {paths[0]} has {own[0]}, {paths[1]} has {own[1]}."
                )
    if len({state[read].content() for read in corpus.sides.values()}) < len(corpus.sides):
        raise InputError(f"{corpus.place}: both languages have the same text.")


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
