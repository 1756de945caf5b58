"""What can be refused only once the corpora are read or parsed, and is, before any training."""

from ..datasets.bunsetsu.parsers import check_unparsed
from ..datasets.errors import InputError
from .plan import Corpus
from .state import State


def _check_sides(state: State, corpus: Corpus) -> None:
    """File by file, since equal totals could hide two errors."""
    sides = [
        zip(state.plan.steps[read].files, state[read].info["lines_by_file"], strict=True)
        for read in corpus.sides.values()
    ]
    for files in zip(*sides, strict=True):
        if len({lines for _, lines in files}) > 1:
            counts = " but ".join(f"{file.path} has {lines:,} lines" for file, lines in files)
            raise InputError(f"{corpus.place}: {counts}. The sides must match line for line.")
        if not files[0][1]:
            raise InputError(f"{corpus.place}: {files[0][0].path} is empty.")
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
                f"sweep.size: {step.settings['size']:,} is more than the {stop - start:,} lines of {corpus.place}. "
                "Use `all`, or give that pair a `cap` no larger than it is."
            )


def _check_dev_is_not_test(state: State) -> None:
    def text(corpus: Corpus) -> frozenset[str]:
        return frozenset(state[read].content() for read in corpus.sides.values())

    tests = {text(corpus): corpus for corpus in state.plan.corpora if corpus.split == "test"}
    for corpus in state.plan.corpora:
        if corpus.split == "dev" and text(corpus) in tests:
            raise InputError(
                f"{corpus.place} is the same text as {tests[text(corpus)].place}. "
                "Dev chooses the checkpoint, so it must not be the test set."
            )


def check_corpora(state: State) -> None:
    for corpus in state.plan.corpora:
        _check_sides(state, corpus)
        if corpus.clean:
            _check_sizes(state, corpus)
    _check_dev_is_not_test(state)


def check_parses(state: State) -> None:
    for step_id, step in state.plan.steps.items():
        if step.kind == "parse" and (entry := state.entry(step_id)):
            check_unparsed(step.label, entry.info["unparsed"], entry.info["sentences"], step.options["max_unparsed"])
