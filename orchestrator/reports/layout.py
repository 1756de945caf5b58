"""Lays results out in tables. Whatever differs between two results is in a row's label, a column's or a title."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from statistics import fmean

from ..evidence.comparisons import Row
from ..planning.axes import varied
from .document import Table, Value
from .metrics import Metric

CONDITIONS = ("task", "direction", "test_set", "size")
"""Scores are ranked only where these are equal. The other axes tell systems apart."""


def grouped[Item, Key: Hashable](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def differing(rows: Sequence[Row], axes: Iterable[str]) -> list[str]:
    return varied([{axis: row[axis] for axis in axes} for row in rows])


def label(row: Row, axes: Iterable[str], between: str = ", ") -> str:
    return between.join(_shown(row[axis]) for axis in axes if axis != "test_set" or row[axis])


def _shown(value: object) -> str:
    return "default" if value is None else str(value)


def _heading(row: Row, axes: Iterable[str]) -> str:
    """A bare number would not say what it is."""
    named = (f"{axis}=" * (axis == "seed" or "." in axis) + label(row, [axis]) for axis in axes)
    return " ".join(filter(None, named))


def _unfinished(row: Row) -> str:
    return f"({row['runs']} of {row['planned_runs']} seeds)" if 0 < row["runs"] < row["planned_runs"] else ""


def route(row: Row) -> str:
    return f"through {row['pivot']}" if row["pivot"] else "zero-shot" if row["zero_shot"] else ""


@dataclass(frozen=True)
class Sheet:
    """The results of one table, for any metric."""

    about: str
    results: list[Row]
    down: list[str]
    across: list[str]
    may_turn: bool

    def _best(self, metric: Metric) -> set[int]:
        """The results that read best under their conditions, by `id`."""
        scored = [row for row in self.results if metric.field and row[metric.field] is not None]
        best = set()
        for rivals in grouped(scored, lambda row: label(row, (*CONDITIONS, "signature", "references"))).values():
            best |= set(map(id, compress(rivals, metric.best(rivals))))
        return best

    def _means(self, metric: Metric) -> Iterator[tuple[tuple[str, str], Value]]:
        """Over the directions of one model, as the typology paper gives them."""
        rest = differing(self.results, self.across)
        if not metric.field or rest != ["direction"] or differing(self.results, ["task"]):
            return
        directions = len({row["direction"] for row in self.results})
        for left, own in grouped(self.results, lambda row: label(row, self.down)).items():
            if len(scores := [row[metric.field] for row in own if row[metric.field] is not None]) == directions:
                after = "(not all seeds)" * any(map(_unfinished, own))
                yield (left, "mean"), Value(f"{fmean(scores):.{metric.decimals}f}", after=after)

    def table(self, metric: Metric) -> Table | None:
        best = self._best(metric)
        cells = {}
        for row in self.results:
            value = metric.show(row)
            after = f"{_unfinished(row)} {value.after}".strip()
            cells[label(row, self.down), _heading(row, self.across)] = replace(value, after=after, best=id(row) in best)
        if not any(cell.text for cell in cells.values()):
            return None
        cells = {place: cell for place, cell in cells.items() if cell.text} | dict(self._means(metric))
        down, across = (list(dict.fromkeys(labels)) for labels in zip(*cells, strict=True))
        if self.may_turn and len({label(row, self.across) for row in self.results}) > max(self._systems, 4):
            down, across, cells = across, down, {place[::-1]: cell for place, cell in cells.items()}
        body = [[left, *(cells.get((left, top), Value("")) for top in across)] for left in down]
        return Table(f"{metric.title}{self.about}", [", ".join(self.down), *across], body)

    @property
    def _systems(self) -> int:
        return len({label(row, self.down) for row in self.results})


def sheets(results: list[Row], axes: list[str], rows: Sequence[str], columns: Sequence[str]) -> Iterator[Sheet]:
    """By default systems go down the side and conditions across, or the other way round if that is narrower.

    Tasks that are just a direction share a table. Any other has its own, with its zero-shot directions apart.
    """
    chosen, dimensions = [*rows, *columns], ["direction", "test_set", *axes]
    named = set() if "task" in chosen else {row["task"] for row in results if row["task"] != row["direction"]}
    in_sweep = differing(results, axes)
    for (task, _), own in grouped(results, lambda row: (row["task"] * (row["task"] in named), route(row))).items():
        free = [axis for axis in differing(own, dimensions) if axis not in (*chosen, "task")]
        if chosen:
            rest = (
                [] if rows and columns else free or [axis for axis in ("direction", "size") if axis not in chosen][:1]
            )
            down, across = list(rows or rest), list(columns or rest)
        else:
            down = [axis for axis in free if axis not in CONDITIONS] or ["pretrain"]
            across = ["direction", "test_set", *["size"] * any(row["size"] != "all" for row in own)]
        apart = [axis for axis in free if axis not in (*down, *across)]
        for part in grouped(own, lambda row, apart=apart: label(row, apart)).values():
            others = dict.fromkeys([*apart, *in_sweep, "direction", "test_set"])
            fixed = [axis for axis in others if axis not in ("task", *down, *across) and not differing(part, [axis])]
            about = [f"task {task}"] * bool(task)
            about += [f"{axis} {value}" for axis in fixed if (value := label(part[0], [axis]))]
            about += [route(part[0]), "on synthetic text" * any(row["synthetic"] for row in part)]
            yield Sheet("".join(f", {words}" for words in about if words), part, down, across, not chosen)
