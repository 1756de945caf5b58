"""What the report and `plan` say of each corpus, once it has been read."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ...datasets.language import parse_language
from ..evidence.off_target import UNKNOWN, all_languages, listed_as
from ..plan import Corpus
from ..reports.document import Table
from ..state import State
from .checks import dev_in_test

SUSPECT_SHARE = 0.25
"""Of a side's passages. langdetect gives the odd one to a neighbouring language."""


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items())


def _row(state: State, corpus: Corpus) -> list[str] | None:
    if state.missing(corpus.sides.values()):
        return None
    lines = state[next(iter(corpus.sides.values()))].info["lines"]
    used, left_out, overlap = "" if corpus.clean else f"{lines:,}", "", ""
    if corpus.clean and (entry := state.entry(corpus.clean)):
        used, left_out = f"{entry.info['kept']:,}", _counts(entry.info["dropped"])
    if corpus.overlap and (entry := state.entry(corpus.overlap)):
        overlap = f"{entry.info['as_read']:,} ({entry.info['as_kept']:,})"
    lengths = ", ".join(
        f"{language} {entry.info['median']:.0f} ({entry.info['longest']:,})"
        for language, step in corpus.surveys.items()
        if (entry := state.entry(step))
    )
    name = corpus.place.removeprefix("data.").removeprefix("parallel.")
    if sum(other.place == corpus.place for other in state.plan.corpora) > 1:
        name += f" {corpus.variant}"
    return [name, f"{lines:,}", used, left_out, lengths, overlap]


def corpus_table(state: State) -> Table | None:
    header = ["corpus", "lines read", "used", "left out", "median characters (most)", "in training text (still)"]
    rows = [row for corpus in state.plan.corpora if (row := _row(state, corpus))]
    return Table("Corpora", header, rows) if rows else None


def _language_warning(state: State, corpus: Corpus) -> str | None:
    names = {code: listed_as(parse_language(code).name) for code in corpus.sides}
    seems = {}
    for code, step in corpus.surveys.items():
        found = Counter(entry.info["languages"] if (entry := state.entry(step)) else ())
        suspects = found.keys() - {names[code]}
        # langdetect has each language in its usual script, and Chinese in both.
        if listed_as(parse_language(code).label) not in (*all_languages(), "zh-Hant"):
            # It takes a language that it lacks for another, which matters only if that is the other side.
            suspects &= set(names.values())
        if suspects and sum(found[other] for other in suspects) >= SUSPECT_SHARE * found.total():
            seems[code] = max(sorted(suspects), key=found.__getitem__)
    if len(seems) == 2 and set(seems.values()) == set(names.values()):
        return f"{corpus.place}: the sides look swapped."
    sides = " and ".join(
        f"the {language} text looks like {'no language' if other == UNKNOWN else other}"
        for language, other in seems.items()
    )
    return f"{corpus.place}: {sides}, wholly or in part." if sides else None


def corpus_warnings(state: State) -> Iterator[str]:
    """What may make the scores mean something else than they seem to."""
    for corpus in state.plan.corpora:
        if warning := _language_warning(state, corpus):
            yield warning
        if corpus.clean and (entry := state.entry(corpus.clean)) and (kept := entry.info["overlap_kept"]):
            yield f"{corpus.place}: {kept:,} lines that are in dev or test were kept, which inflates the scores."
        if (
            corpus.evaluation_only
            and corpus.overlap
            and (entry := state.entry(corpus.overlap))
            and entry.info["as_kept"]
        ):
            yield (
                f"{corpus.place} is evaluation-only, and {entry.info['as_kept']:,} of its lines are in the training "
                "text, which inflates its scores."
            )


def corpus_notes(state: State) -> Iterator[str]:
    yield from (f"Warning: {warning}" for warning in corpus_warnings(state))
    for shared in dev_in_test(state):
        yield f"{shared.dev.place} and {shared.test.place} share {shared.sentences:,} {shared.language} sentences."
    for corpus in state.plan.corpora:
        for language, read in [*corpus.sides.items(), *corpus.references.items()]:
            if not (entry := state.entry(read)):
                continue
            role = " references" if corpus.references.get(language) == read else ""
            if notes := _counts(entry.info.get("notes", {})):
                yield f"{corpus.place}, {language}{role}: {notes}."
            step = state.plan.steps[read]
            if len(step.files) > step.label.count(", ") + 1:  # so a glob has matched several
                names = [Path(file.path).name for file in step.files]
                yield f"{step.label} is {len(names):,} files: {', '.join(names[:12])}{', ...' * (len(names) > 12)}."
            if entry.info["lines"] == step.settings.get("limit"):
                yield f"{corpus.place}: reading stopped at data.monolingual_lines."
