"""The edits that TER counts, found by the same greedy search for shifts as sacreBLEU's, within the same limits.

All the shifts of a round are tried at once. A round that would pass the limit on trials, which sacreBLEU works
through and then discards, is not begun: that round is what makes an output that repeats itself so slow there.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, groupby, islice
from typing import NamedTuple

import numpy as np

from .ngrams import Lines, numbered

LONGEST_SHIFT, FARTHEST_SHIFT, MAX_TRIALS, BEAM = 10, 50, 1000, 25
PAIRS_AT_ONCE = 2048
_OUTSIDE = 1 << 30


class _Alignment(NamedTuple):
    distance: int
    wrong: list[bool]
    """For each word of the output."""
    missed: list[bool]
    """For each word of the reference."""
    reached: list[int]
    """How many of the output's words are used up with the reference's first 0, 1, 2... words."""


class _Shift(NamedTuple):
    start: int
    length: int
    target: int

    def applied(self, words: list[int]) -> list[int]:
        end = self.start + self.length
        rest = words[: self.start] + words[end:]
        place = self.target - self.length if self.target > end else self.target
        return rest[:place] + words[self.start : end] + rest[place:]


def _rows(outputs: Sequence[list[int]], reference: list[int]) -> Iterator[np.ndarray]:
    """Each row of Levenshtein's table, within a beam round its diagonal: [reference + 1, outputs], overwritten.

    A cell holds its distance less its column, which turns the insertions along a row into a running minimum.
    """
    length, columns = len(outputs[0]), len(reference) + 1
    slope = len(reference) / max(length, 1)
    beam = math.ceil(slope / 2 + BEAM) if slope / 2 > BEAM else BEAM
    wanted = np.array([-1, *reference])[:, None]
    padded = np.zeros((columns + 1, len(outputs)), np.int32)
    padded[0] = _OUTSIDE
    row, filled = padded[1:], slice(None)
    yield row
    for number, words in enumerate(np.array(outputs).T, 1):
        middle = math.floor(number * slope)
        band = slice(max(0, middle - beam), columns if number == length else min(columns, middle + beam))
        from_above = np.minimum(padded[band] - (wanted[band] == words), row[band] + 1)
        row[filled], filled = _OUTSIDE, band
        np.minimum.accumulate(from_above, out=row[band])
        yield row


def _align(output: list[int], reference: list[int]) -> _Alignment:
    """Among equal paths, pairing two words comes first, and dropping one of the output's second."""
    table = [row[:, 0].copy() for row in _rows([output], reference)]
    wrong, missed, reached = [True] * len(output), [True] * len(reference), [0] * (len(reference) + 1)
    row, column = len(output), len(reference)
    while row and column:
        same = output[row - 1] == reference[column - 1]
        if table[row][column] == table[row - 1][column - 1] - same:
            reached[column] = row
            row, column = row - 1, column - 1
            wrong[row] = missed[column] = not same
        elif table[row][column] == table[row - 1][column] + 1:
            row -= 1
        else:
            reached[column] = row
            column -= 1
    return _Alignment(int(table[-1][-1]) + len(reference), wrong, missed, reached)


def _shifts(output: list[int], reference: list[int], alignment: _Alignment) -> Iterator[_Shift]:
    """Moves of a phrase to where the reference has it, if it is not wholly matched in either place."""
    _, wrong, missed, reached = alignment
    places = defaultdict(list)
    for place, word in enumerate(reference):
        places[word].append(place)
    for start, word in enumerate(output):
        for place in places[word]:
            if abs(place - start) > FARTHEST_SHIFT:
                continue
            for length in range(1, min(LONGEST_SHIFT, len(output) - start, len(reference) - place) + 1):
                if output[start + length - 1] != reference[place + length - 1]:
                    break
                into_itself = start < reached[place + 1] <= start + length
                if any(wrong[start : start + length]) and any(missed[place : place + length]) and not into_itself:
                    for target, _ in groupby(reached[place : place + length + 1]):
                        yield _Shift(start, length, target)


def edits(hypothesis: Sequence[str], reference: Sequence[str]) -> int:
    """Shifts, insertions, deletions and substitutions."""
    numbers = defaultdict(count().__next__)
    output, wanted = ([numbers[word] for word in words] for words in (hypothesis, reference))
    shifted, trials_left = 0, MAX_TRIALS
    while True:
        alignment = _align(output, wanted)
        shifts = list(islice(_shifts(output, wanted, alignment), trials_left))
        trials_left -= len(shifts)
        if not shifts or not trials_left:
            return shifted + alignment.distance
        shifts.sort(key=lambda shift: (-shift.length, shift.start, shift.target))  # the first of equals wins
        trials = [shift.applied(output) for shift in shifts]
        *_, last_row = _rows(trials, wanted)
        distances = last_row[-1] + len(wanted)
        if distances.min() >= alignment.distance:
            return shifted + alignment.distance
        output, shifted = trials[distances.argmin()], shifted + 1


def pairwise_distances(lines: Lines) -> np.ndarray:
    """[lines, lines]: Levenshtein's distances, which know no shifts. The cells are as in `_rows`, without a beam."""
    tokens, lengths, _ = numbered(lines)
    padded = np.full((len(lines), lengths.max()), -1, np.int32)
    padded[np.arange(lengths.max()) < lengths[:, None]] = tokens
    distances = np.zeros((len(lines), len(lines)), int)
    pairs = np.stack(np.triu_indices(len(lines), 1))
    for first, second in np.array_split(pairs, 1 + pairs.shape[1] // PAIRS_AT_ONCE, axis=1):
        found, wanted = lengths[second], padded[second].T.copy()
        row = np.zeros((1 + len(wanted), len(first)), np.int32)
        for number, words in enumerate(padded[first].T, 1):
            row[1:] = np.minimum(row[:-1] - (wanted == words), row[1:] + 1)
            row[0] = number
            np.minimum.accumulate(row, out=row)
            (ended,) = (lengths[first] == number).nonzero()
            found[ended] += row[found[ended], ended]
        distances[first, second] = distances[second, first] = found
    return distances
