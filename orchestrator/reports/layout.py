"""Lays results out in tables. Whatever differs between two results is in a row's label, a column's or a title."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from statistics import fmean

from ..results.rows import Row
from ..spec.axes import varied
from .document import Table, Value
from .measures import Measure

CONDITIONS = ("task", "direction", "test_set", "size")
"""Scores are ranked only where these are equal. The other axes tell systems apart."""


def grouped[Item, Key: Hashable](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def differing(rows: Sequence[Row], axes: Sequence[str]) -> list[str]:
    return varied([{axis: row.place[axis] for axis in axes} for row in rows])


def label(row: Row, axes: Iterable[str], between: str = ", ") -> str:
    return between.join(_shown(row.place[axis]) for axis in axes if axis != "test_set" or row.test_set)


def _shown(value: object) -> str:
    return "default" if value is None else str(value)


def _heading(row: Row, axes: Iterable[str]) -> str:
    """A bare number would not say what it is."""
    named = (f"{axis}={label(row, [axis])}" if axis == "seed" or "." in axis else label(row, [axis]) for axis in axes)
    return " ".join(filter(None, named))


def _unfinished(row: Row) -> str:
    return f"({row.verdict.runs} of {row.planned_runs} seeds)" if 0 < row.verdict.runs < row.planned_runs else ""


def named_task(row: Row) -> str:
    """Empty for a task that is just a direction."""
    return "" if row.axes["task"] == row.direction else row.axes["task"]


@dataclass(frozen=True)
class Sheet:
    """The results of one table, for any measure."""

    about: str
    results: list[Row]
    down: list[str]
    across: list[str]
    may_turn: bool

    def _best(self, measure: Measure[Row]) -> set[int]:
        """The results that read best under their conditions, by `id`."""
        scored, best = [row for row in self.results if measure.of(row) is not None], set()
        for rivals in grouped(scored, lambda row: (label(row, CONDITIONS), row.basis)).values():
            best |= set(map(id, compress(rivals, measure.best(rivals))))
        return best

    def _means(self, measure: Measure[Row]) -> Iterator[tuple[tuple[str, str], Value]]:
        """Over the directions of one model, as the typology paper gives them."""
        if differing(self.results, self.across) != ["direction"] or differing(self.results, ["task"]):
            return
        directions = len({row.direction for row in self.results})
        for left, rows in grouped(self.results, lambda row: label(row, self.down)).items():
            if len(scores := [score for row in rows if (score := measure.of(row)) is not None]) == directions:
                after = "(not all seeds)" if any(map(_unfinished, rows)) else ""
                yield (left, "mean"), Value(f"{fmean(scores):.{measure.decimals}f}", after=after)

    def table(self, measure: Measure[Row]) -> Table | None:
        best = self._best(measure)
        cells = {}
        for row in self.results:
            value = measure.show(row)
            after = f"{_unfinished(row)} {value.after}".strip()
            cells[label(row, self.down), _heading(row, self.across)] = replace(value, after=after, best=id(row) in best)
        if not any(cell.text for cell in cells.values()):
            return None
        cells = {place: cell for place, cell in cells.items() if cell.text} | dict(self._means(measure))
        down, across = (list(dict.fromkeys(labels)) for labels in zip(*cells, strict=True))
        if self.may_turn and len({label(row, self.across) for row in self.results}) > max(self._systems, 4):
            down, across, cells = across, down, {place[::-1]: cell for place, cell in cells.items()}
        body = [[left, *(cells.get((left, top), Value("")) for top in across)] for left in down]
        return Table(f"{measure.title}{self.about}", [", ".join(self.down), *across], body)

    @property
    def _systems(self) -> int:
        return len({label(row, self.down) for row in self.results})


def _sides(
    group: list[Row], free: list[str], rows: Sequence[str], columns: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The axes down the side, and those across."""
    if rows or columns:
        rest = free or [axis for axis in ("direction", "size") if axis not in (*rows, *columns)][:1]
        return list(rows or rest), list(columns or rest)
    across = ["direction", "test_set"]
    if any(row.axes["size"] != "all" for row in group):
        across.append("size")
    return [axis for axis in free if axis not in CONDITIONS] or ["pretrain"], across


def sheets(results: list[Row], axes: list[str], rows: Sequence[str], columns: Sequence[str]) -> Iterator[Sheet]:
    """By default systems go down the side and conditions across, or the other way round if that is narrower.

    Tasks that are just a direction share a table. Any other has its own, with its zero-shot directions apart.
    """
    chosen, dimensions = [*rows, *columns], ["direction", "test_set", *axes]
    named = set() if "task" in chosen else set(map(named_task, results))
    in_sweep = differing(results, axes)
    groups = grouped(results, lambda row: (row.axes["task"] if row.axes["task"] in named else "", row.route))
    for (task, way), group in groups.items():
        free = [axis for axis in differing(group, dimensions) if axis not in (*chosen, "task")]
        down, across = _sides(group, free, rows, columns)
        apart = [axis for axis in free if axis not in (*down, *across)]
        for part in grouped(group, lambda row, apart=apart: label(row, apart)).values():
            others = dict.fromkeys([*apart, *in_sweep, "direction", "test_set"])
            fixed = [axis for axis in others if axis not in ("task", *down, *across) and not differing(part, [axis])]
            about = [
                task and f"task {task}",
                *(f"{axis} {value}" for axis in fixed if (value := label(part[0], [axis]))),
                way,
            ]
            if any(row.synthetic for row in part):
                about.append("on synthetic text")
            yield Sheet("".join(f", {words}" for words in about if words), part, down, across, not chosen)
