"""A row of integers for each sentence, in two memory-mapped files, so that trials on a node share one copy."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

_BLOCK_ROWS = 100_000


class Ragged:
    def __init__(self, folder: Path) -> None:
        self._values = np.asarray(np.load(folder / "values.npy", mmap_mode="r"))
        self._offsets = np.asarray(np.load(folder / "offsets.npy", mmap_mode="r"))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, line: int) -> list[int]:
        return self._values[self._offsets[line] : self._offsets[line + 1]].tolist()

    def lengths(self, lines: np.ndarray) -> np.ndarray:
        return (self._offsets[1:][lines] - self._offsets[lines]).astype(np.int32)

    def distinct(self, lines: np.ndarray) -> np.ndarray:
        """The values that occur in these rows, sorted. None may be negative."""
        chosen, found = np.zeros(len(self), bool), [np.empty(0, int)]
        chosen[lines] = True
        for first in range(0, len(self), _BLOCK_ROWS):
            if (in_block := chosen[first : first + _BLOCK_ROWS]).any():
                offsets = self._offsets[first : first + _BLOCK_ROWS + 1]
                values = self._values[offsets[0] : offsets[-1]][in_block.repeat(np.diff(offsets))]
                found.append(np.flatnonzero(np.bincount(values)))
        return np.unique(np.concatenate(found))

    def records(self, dtype: np.dtype) -> np.ndarray:
        """The inverse of `write_records`."""
        return self._values.view(dtype)


def write_ragged(folder: Path, rows: Sequence[Sequence[int]]) -> None:
    offsets = np.cumsum([0, *map(len, rows)], dtype=np.int64)
    np.save(folder / "values.npy", np.fromiter(chain.from_iterable(rows), np.int32, offsets[-1]))
    np.save(folder / "offsets.npy", offsets)


def write_records(folder: Path, records: np.ndarray) -> None:
    """Each record's bytes become a row."""
    np.save(folder / "values.npy", records.view(np.int32))
    np.save(folder / "offsets.npy", np.arange(len(records) + 1, dtype=np.int64) * (records.itemsize // 4))


def join_ragged(folder: Path, parts: Sequence[Path]) -> None:
    """Writes the rows of `parts` one after another, holding one part in memory at a time."""
    sizes = [(len(offsets) - 1, int(offsets[-1])) for offsets in (np.load(part / "offsets.npy") for part in parts)]
    rows, values = map(sum, zip(*sizes, strict=True))
    with (folder / "offsets.npy").open("wb") as all_offsets, (folder / "values.npy").open("wb") as all_values:
        for file, descr, length in ((all_offsets, "<i8", rows + 1), (all_values, "<i4", values)):
            np.lib.format.write_array_header_1_0(file, {"descr": descr, "fortran_order": False, "shape": (length,)})
        all_offsets.write(bytes(8))
        start = 0
        for part, (_, size) in zip(parts, sizes, strict=True):
            all_offsets.write(np.load(part / "offsets.npy")[1:] + start)
            all_values.write(np.load(part / "values.npy"))
            start += size
