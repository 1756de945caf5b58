"""A paper's numbers, as the spec carries them, matched to the sweep's cells."""

import logging
import re
from collections.abc import Collection, Mapping
from typing import Any

from ...datasets.errors import InputError
from ..spec.axes import Filter, cell_filter, describe, matches
from ..spec.settings import PublishedSettings, as_list
from .plan import PublishedResult

log = logging.getLogger(__name__)


def _figure(place: str, metric: str, written: float | str) -> dict[str, Any]:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(†?)", str(written))
    if not match or float(match[1]) > 100:
        raise InputError(f"{place}.{metric}: {written!r} is not a score from 0 to 100, such as 15.6 or 15.6†.")
    return {metric: float(match[1])} | ({"significant": bool(match[2])} if metric == "bleu" else {})


class Published:
    def __init__(self, settings: PublishedSettings, axes: Collection[str]) -> None:
        self._settings = settings
        self._scores: list[tuple[Filter, dict[str, Any]]] = []
        self._used: set[int] = set()
        if settings.scores and not settings.source:
            raise InputError("published.source: say where these scores are from.")
        for index, entry in enumerate(settings.scores):
            place = f"published.scores.{index}"
            where = cell_filter(f"{place}.where", entry.where, [*axes, "direction", "test_set"])
            if names := where.get("test_set") or as_list(settings.test_set):
                where["test_set"] = list(map(str, names))
            lists = [axis for axis, values in where.items() if len(values) > 1]
            if len(lists) > 1:
                raise InputError(f"{place}.where: only one value may be a list, not {' and '.join(lists)}.")
            cells = [where | {axis: [value]} for axis in lists for value in where[axis]] or [where]
            for metric in ("bleu", "off_target"):
                figures = as_list(getattr(entry, metric))
                if figures and len(figures) != len(cells):
                    raise InputError(f"{place}.{metric}: has {len(figures)} scores for {len(cells)} values.")
                self._scores += [(cell, _figure(place, metric, one)) for cell, one in zip(cells, figures, strict=False)]

    def scores(self, result: dict[str, Any], test_sets: int) -> PublishedResult:
        """`result` has a cell's axes, a `direction`, and a `test_set`, which is one of so many `test_sets`."""
        found: dict[str, Any] = {}
        for index, (where, figures) in enumerate(self._scores):
            if matches(result, where):
                self._used.add(index)
                if test_sets > 1 and "test_set" not in where:
                    raise InputError(f"published.test_set: say which test set of {result['direction']} is the paper's.")
                if found.keys() & figures.keys():
                    raise InputError(f"published.scores: has two scores for {describe(result)}.")
                found |= figures
        significant, off_target = found.pop("significant", None), found.pop("off_target", None)
        return PublishedResult(found, significant, off_target)

    def check_all_used(self, changes: Mapping[str, Any]) -> None:
        """Unless the grid has been changed since the spec was written, a score without a cell is a slip."""
        unused = [where for index, (where, _) in enumerate(self._scores) if index not in self._used]
        if unused and not any(dotted.startswith(("sweep", "exclude")) for dotted in changes):
            log.warning("published.scores: %d match no cell, such as %s", len(unused), describe(unused[0]))
