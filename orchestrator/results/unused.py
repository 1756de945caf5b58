"""Finds the stored steps that no table of the folder needs."""

import re
from collections import Counter
from dataclasses import dataclass

from ...datasets.errors import InputError
from ..store.entry import place_of
from ..store.store import Store
from .history import History
from .table import STATISTICS


@dataclass(frozen=True)
class Unused:
    tables: list[int]
    sizes: dict[tuple[str, str], int]
    """The bytes of each step, by its kind and key."""
    undecided: list[str]
    """Kinds of step that are all kept, since an `unfinished` table may turn out to need any of them."""
    unfinished: list[int]
    statistics: list[str]
    """The copies that dropped tables had."""


def find_unused(history: History) -> Unused:
    used, contents, undecided, unfinished = set(), set(), dict[str, None](), dict[int, None]()
    for number in history.numbers:
        if not (table := history.table(number)):
            raise InputError(f"table {number} is damaged, so nothing can be called unused. Run it again, or drop it.")
        sweep = history.view(table)
        used |= set(table.also_needs)
        for step_id, node in table.plan.nodes.items():
            if key := sweep.key(step_id):
                used |= {(node.kind, key) for key in (key, *sweep.shard_keys(step_id))}
            else:
                undecided[node.kind] = unfinished[number] = None
            if entry := sweep.entry(step_id):
                contents |= set(map(entry.content, entry.names))
    sizes = Counter[tuple[str, str]]()
    for name, size in history.store.storage.sizes("store").items():
        found = re.match("([a-z]+)/([0-9a-f]{24})/", name)
        if found and found[1] not in undecided and (found[1], found[2]) not in used:
            sizes[found[1], found[2]] += size
    copies = [name for name in history.store.storage.sizes(STATISTICS) if name not in contents]
    return Unused(history.numbers, dict(sizes), list(undecided), list(unfinished), copies)


def remove_unused(store: Store, unused: Unused) -> None:
    for kind, key in unused.sizes:
        store.storage.remove(place_of(kind, key))
    for name in unused.statistics:
        store.storage.remove(f"{STATISTICS}/{name}")
