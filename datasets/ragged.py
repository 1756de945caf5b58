"""A row of integers for each sentence, in two memory-mapped files, so that trials on a node share one copy."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np


class Ragged:
    def __init__(self, folder: Path) -> None:
        self._values = np.asarray(np.load(folder / "values.npy", mmap_mode="r"))
        self._offsets = np.asarray(np.load(folder / "offsets.npy", mmap_mode="r"))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, line: int) -> list[int]:
        return self._values[self._offsets[line] : self._offsets[line + 1]].tolist()

    def lengths(self, lines: np.ndarray) -> np.ndarray:
        return self._offsets[lines + 1] - self._offsets[lines]


def write_ragged(folder: Path, rows: Sequence[Sequence[int]]) -> None:
    offsets = np.cumsum([0, *map(len, rows)], dtype=np.int64)
    np.save(folder / "values.npy", np.fromiter(chain.from_iterable(rows), np.int32, offsets[-1]))
    np.save(folder / "offsets.npy", offsets)


def join_ragged(folder: Path, parts: Sequence[Path]) -> None:
    """Writes the rows of `parts` one after another, holding one part's values in memory at a time."""
    lengths = [np.diff(np.load(part / "offsets.npy")) for part in parts]
    offsets = np.concatenate([np.zeros(1, np.int64), *lengths]).cumsum()
    np.save(folder / "offsets.npy", offsets)
    with (folder / "values.npy").open("wb") as file:
        header = {"descr": np.dtype(np.int32).str, "fortran_order": False, "shape": (int(offsets[-1]),)}
        np.lib.format.write_array_header_1_0(file, header)
        for part in parts:
            file.write(np.load(part / "values.npy").tobytes())
