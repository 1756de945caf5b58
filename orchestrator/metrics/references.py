"""A blank reference is none, and a line without any is left out of every score. sacreBLEU would count it as wrong."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...datasets.errors import InputError


def check_blanks(name: str, blank: int, lines: int) -> None:
    if 2 * blank > lines:
        raise InputError(f"{name}: {blank:,} of its {lines:,} lines are blank, so there is too little to score.")


@dataclass(frozen=True)
class Segments:
    """The lines that have a reference."""

    lines: list[int]
    """Their places among all lines, from 0."""
    hypotheses: list[str]
    references: list[list[str]]
    """Those of each segment: at least one, and none blank."""
    sources: list[str] | None

    @property
    def reference_count(self) -> str:
        """As a signature of sacreBLEU's gives it."""
        counts = set(map(len, self.references))
        return str(counts.pop()) if len(counts) == 1 else "var"

    @property
    def full_sets(self) -> list[list[str]]:
        """A list for each reference set, in which a segment that has too few repeats its first.

        That changes no metric which takes the best of the references.
        """
        sets = range(max(map(len, self.references)))
        return [[given[number] if number < len(given) else given[0] for given in self.references] for number in sets]


def referenced_segments(
    hypotheses: Sequence[str], references: Sequence[Sequence[str]], sources: Sequence[str] | None
) -> Segments:
    if any(isinstance(reference_set, str) for reference_set in references):
        raise TypeError("`references` takes a list of lines for each reference set")
    for reference_set in references:
        if len(reference_set) != len(hypotheses):
            raise ValueError(f"{len(hypotheses):,} hypotheses for {len(reference_set):,} references")
    if sources is not None and len(sources) != len(hypotheses):
        raise ValueError(f"{len(hypotheses):,} hypotheses for {len(sources):,} sources")
    by_line = [[reference for reference in given if reference.strip()] for given in zip(*references, strict=True)]
    lines = [line for line, given in enumerate(by_line) if given]
    if not lines:
        raise InputError("no line has a reference, so there is nothing to score.")
    return Segments(
        lines,
        [hypotheses[line] for line in lines],
        [by_line[line] for line in lines],
        None if sources is None else [sources[line] for line in lines],
    )
