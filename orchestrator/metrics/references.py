"""Lines without a reference are left out of every score. sacreBLEU would count their outputs as wrong."""

from collections.abc import Sequence

from ...datasets.errors import InputError


def check_blanks(name: str, blank: int, lines: int) -> None:
    if 2 * blank > lines:
        raise InputError(f"{name}: {blank:,} of its {lines:,} lines are blank, so there is too little to score.")


def where_referenced(hypotheses: Sequence[str], references: Sequence[str]) -> list[str]:
    """Blank where the reference is. Such a line adds nothing to a score, and the others keep their numbers."""
    return [line if reference.strip() else "" for line, reference in zip(hypotheses, references, strict=True)]
