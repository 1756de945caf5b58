"""What every bunsetsu parser returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Parse:
    """Bunsetsu as character offsets into the line, so that they always rejoin to it exactly."""

    ends: tuple[int, ...]
    """Where each bunsetsu ends: strictly rising, and the last is the line's length."""
    heads: tuple[int, ...] | None
    """The index of each bunsetsu's head, always to its right, and -1 for the last. None unless asked for."""

    def bunsetsu(self, line: str) -> list[str]:
        return [line[start:end] for start, end in pairwise((0, *self.ends))]


class Parser(Protocol):
    def parse(self, lines: Sequence[str], heads: bool) -> list[Parse | None]:
        """One result for each line, in order; None for a line that cannot be parsed, such as a blank one."""
        ...

    def close(self) -> None: ...
