"""What the report and `plan` say of each corpus, once it has been read."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ...datasets.language import parse_language
from ..metrics.off_target import UNKNOWN, all_languages, listed_as
from ..planning.plan import Corpus
from ..results.table import Sweep
from .document import Table

SUSPECT_SHARE = 0.25
"""Of a side's passages. langdetect gives the odd one to a neighbouring language."""


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items())


def _row(sweep: Sweep, corpus: Corpus) -> list[str] | None:
    if sweep.missing(corpus.sides.values()):
        return None
    lines = sweep[next(iter(corpus.sides.values()))].lines
    used, left_out, overlap = "" if corpus.clean else f"{lines:,}", "", ""
    if mask := sweep.get(corpus.clean):
        used, left_out = f"{mask.kept:,}", _counts(mask.dropped)
    if found := sweep.get(corpus.overlap):
        overlap = f"{found.as_read:,} ({found.as_kept:,})"
    lengths = ", ".join(
        f"{language} {measures.median:.0f} ({measures.longest:,})"
        for language, survey in corpus.surveys.items()
        if (measures := sweep.get(survey))
    )
    name = corpus.place.removeprefix("data.").removeprefix("parallel.")
    if sum(other.place == corpus.place for other in sweep.plan.corpora) > 1:
        name += f" {corpus.variant}"
    return [name, f"{lines:,}", used, left_out, lengths, overlap]


def corpus_table(sweep: Sweep) -> Table | None:
    header = ["corpus", "lines read", "used", "left out", "median characters (most)", "in training text (still)"]
    rows = [row for corpus in sweep.plan.corpora if (row := _row(sweep, corpus))]
    return Table("Corpora", header, rows) if rows else None


def _language_warning(sweep: Sweep, corpus: Corpus) -> str | None:
    names = {code: listed_as(parse_language(code).name) for code in corpus.sides}
    seems = {}
    for code, survey in corpus.surveys.items():
        found = Counter(measures.languages if (measures := sweep.get(survey)) else ())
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


def corpus_warnings(sweep: Sweep) -> Iterator[str]:
    """What may make the scores mean something else than they seem to."""
    for corpus in sweep.plan.corpora:
        if warning := _language_warning(sweep, corpus):
            yield warning
        if (mask := sweep.get(corpus.clean)) and (kept := mask.overlap_kept):
            yield f"{corpus.place}: {kept:,} lines that are in dev or test were kept, which inflates the scores."
        if corpus.evaluation_only and (overlap := sweep.get(corpus.overlap)) and overlap.as_kept:
            yield (
                f"{corpus.place} is evaluation-only, and {overlap.as_kept:,} of its lines are in the training "
                "text, which inflates its scores."
            )


def _reading_notes(sweep: Sweep, corpus: Corpus) -> Iterator[str]:
    for language, ref in [*corpus.sides.items(), *corpus.references.items()]:
        if not (text := sweep.get(ref)):
            continue
        role = " references" if corpus.references.get(language) == ref else ""
        if notes := _counts(text.notes):
            yield f"{corpus.place}, {language}{role}: {notes}."
        origin, label = sweep.plan.origins[ref.id], sweep.plan.label(ref)
        if len(origin.paths) > label.count(", ") + 1:  # so a glob has matched several
            names = [Path(path).name for path in origin.paths]
            yield f"{label} is {len(names):,} files: {', '.join([*names[:12], '...'] if names[12:] else names)}."
        if text.lines == origin.limit:
            yield f"{corpus.place}: reading stopped at data.monolingual_lines."


def corpus_notes(sweep: Sweep) -> Iterator[str]:
    yield from (f"Warning: {warning}" for warning in corpus_warnings(sweep))
    for pair in sweep.plan.dev_and_test:
        if (shared := sweep.get(pair.shared)) and shared.sentences:
            yield f"{pair.dev} and {pair.test} share {shared.sentences:,} {pair.language} sentences."
    for corpus in sweep.plan.corpora:
        yield from _reading_notes(sweep, corpus)


def blank_lines(sweep: Sweep) -> Iterator[str]:
    """Of each side of a test set, in the roles that it has in this sweep."""
    evaluations = [evaluation for cell in sweep.plan.cells for evaluation in cell.evaluations]
    sources = {evaluation.source for evaluation in evaluations}
    references = {tuple(evaluation.references) for evaluation in evaluations}
    for corpus in (corpus for corpus in sweep.plan.corpora if corpus.split == "test"):
        for language, survey in corpus.surveys.items():
            if not ((measures := sweep.get(survey)) and measures.blank):
                continue
            if corpus.sides[language] in sources:
                yield f"{corpus.place}: its {measures.blank:,} blank {language} sources get blank outputs."
            if language not in corpus.further_references and tuple(corpus.references_in(language)) in references:
                yield f"{corpus.place}: scores into {language} leave out its {measures.blank:,} blank references."
