"""What the store holds of a plan.

A step's key covers the content of its inputs, so it is known only once they exist. A step that is redone with the
same result leaves all later steps done; one redone with another result leaves none of them.
"""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from ..datasets.errors import InputError
from .plan import Plan, Step
from .store import Entry, Store

Status = Literal["done", "failed", "missing"]
NFS_SECONDS = 90


class State:
    """For running: a step that is missing is looked for again each time."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self.plan, self.store = plan, store
        self._entries: dict[str, Entry] = {}

    def snapshot(self) -> Snapshot:
        snapshot = Snapshot(self.plan, self.store)
        snapshot._entries = dict(self._entries)
        return snapshot

    def contents(self, step: Step) -> dict[str, str] | None:
        """The digest of each input, or None while one is missing."""
        contents = {}
        for name, parent in step.inputs.items():
            if not (entry := self.entry(parent)):
                return None
            contents[name] = entry.content(step.shard if name == "text" else None)
        return contents

    def key(self, step: Step) -> str | None:
        contents = self.contents(step)
        return None if contents is None else step.key(contents)

    def find(self, step: Step) -> Entry | None:
        key = self.key(step)
        return self.store.entry(step.kind, key) if key else None

    def entry(self, step_id: str) -> Entry | None:
        if step_id not in self._entries and (entry := self.find(self.plan.steps[step_id])):
            self._entries[step_id] = entry
        return self._entries.get(step_id)

    def __getitem__(self, step_id: str) -> Entry:
        """The entry of a step that is known to be done."""
        if not (entry := self.entry(step_id)):
            raise LookupError(f"'{self.plan.steps[step_id].label}' has gone from the store; run again to redo it")
        return entry

    def wait_for(self, step: Step) -> bool:
        """For a step that another node says is done. An NFS client remembers for a minute that a file was missing."""
        deadline = time.monotonic() + NFS_SECONDS
        while not self.find(step) and time.monotonic() < deadline:
            time.sleep(1)
        return bool(self.find(step))

    def missing(self, steps: Iterable[str]) -> list[str]:
        return [step_id for step_id in steps if not self.entry(step_id)]

    def set_failure(self, step: Step, cause: str | None) -> None:
        if key := self.key(step):
            self.store.set_failure(step.kind, key, cause)


class Snapshot(State):
    """For reporting: each step is looked up once, so what is missing stays missing and answers stay consistent."""

    def __init__(self, plan: Plan, store: Store) -> None:
        super().__init__(plan, store)
        self._absent: set[str] = set()
        self._causes: dict[str, str | None] = {}

    @classmethod
    def open(cls, out: str | Path) -> Snapshot:
        store = Store(out)
        if not (plan := store.load_plan()):
            raise InputError(f"{out} holds no sweep. Give the folder that `mtsweep run` had as --out.")
        return cls(plan, store)

    def entry(self, step_id: str) -> Entry | None:
        if step_id not in self._absent and (entry := super().entry(step_id)):
            return entry
        self._absent.add(step_id)
        return None

    def _cause(self, step_id: str) -> str | None:
        if step_id not in self._causes:
            step = self.plan.steps[step_id]
            if key := self.key(step):
                cause = self.store.failure(step.kind, key)
                self._causes[step_id] = cause and f"{step.kind}: {cause}"
            else:
                self._causes[step_id] = self.failure(step.inputs.values())
        return self._causes[step_id]

    def failure(self, steps: Iterable[str]) -> str | None:
        """The cause, if one of these steps has failed, or one that they rest on."""
        return next(filter(None, map(self._cause, self.missing(steps))), None)

    def status(self, steps: list[str]) -> Status:
        return "done" if not self.missing(steps) else "failed" if self.failure(steps) else "missing"
