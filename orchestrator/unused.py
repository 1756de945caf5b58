"""Finds the stored steps that no sweep in the folder uses."""

from collections import Counter
from dataclasses import dataclass

from ..datasets.errors import InputError
from .reports.markdown import escape, table
from .running.execution import shard_steps
from .state import Snapshot
from .steps import KINDS
from .store import Store, place_of


@dataclass(frozen=True)
class Unused:
    sweeps: list[str]
    sizes: dict[tuple[str, str], int]
    """The bytes of each step, by its kind and key."""
    undecided: list[str]
    """Kinds of step that are all kept, since an unfinished sweep may turn out to need any of them."""


def find_unused(store: Store) -> Unused:
    plans, used, undecided = store.all_plans(), set(), set()
    if not plans or None in plans:
        raise InputError(f"{store.storage.address} lacks the plan of a sweep, so nothing can be called unused.")
    for state in (Snapshot(plan, store) for plan in plans if plan):
        for step in state.plan.steps.values():
            if state.key(step):
                used |= {(step.kind, state.key(own)) for own in (step, *shard_steps(state, step))}
            else:
                undecided.add(step.kind)
    sizes = Counter[tuple[str, str]]()
    for kind in (kind for kind in KINDS if kind not in undecided):
        for name, size in store.storage.sizes(f"store/{kind}").items():
            if (step := (kind, name.partition("/")[0])) not in used:
                sizes[step] += size
    return Unused(sorted(plan.name for plan in plans if plan), dict(sizes), [k for k in KINDS if k in undecided])


def describe_unused(unused: Unused) -> str:
    parts = [f"Kept: all that the last run of {', '.join(map(escape, unused.sweeps))} uses."]
    if unused.undecided:
        parts[0] += f" A sweep is unfinished, so every {', '.join(unused.undecided)} step is kept too."
    rows = [["unused steps", "number", "MB"]]
    for kind in KINDS:
        if own := [size for (other, _), size in unused.sizes.items() if other == kind]:
            rows.append([kind, f"{len(own):,}", f"{sum(own) / 1e6:,.1f}"])
    return "\n\n".join([*parts, table(rows) if unused.sizes else "Nothing is unused."]) + "\n"


def remove_unused(store: Store, unused: Unused) -> None:
    for kind, key in unused.sizes:
        store.storage.remove(place_of(kind, key))
