"""Decides which cells write only their target language's pieces, so that compared cells can write the same."""

from collections.abc import Sequence

from ...datasets.language import parse_language
from ..spec.grid import GridCell


def _targets(cell: GridCell) -> set[str]:
    return {parse_language(code).label for code in cell.task.targets}


def _prefers_narrow(cell: GridCell) -> bool:
    """A multilingual model must be free to go off target, and the paper's recipe writes every piece."""
    training = cell.spec.training
    if training.output_pieces:
        return training.output_pieces == "targets"
    return training.recipe == "fast" and len(cell.task.targets) == 1


def narrow_outputs(cells: Sequence[GridCell]) -> list[bool]:
    """Unless its settings say which, a cell writes every piece if any other cell into its language does."""
    wide = {target for cell in cells if not _prefers_narrow(cell) for target in _targets(cell)}
    return [
        _prefers_narrow(cell) and (cell.spec.training.output_pieces is not None or not _targets(cell) & wide)
        for cell in cells
    ]
