"""A table: a plan with the record of its finished steps. It can be read without weights, corpora or a spec."""

import io
from dataclasses import dataclass, field, replace
from functools import cache
from hashlib import sha256
from typing import Any, Self

import numpy as np
from pydantic import TypeAdapter

from ..planning.plan import Plan
from ..store.entry import Entry
from ..store.manifest import Manifest
from ..store.state import Recall, Snapshot
from ..store.store import Store

STATISTICS = "store/tables/statistics"
"""Copies of each score's statistics, by their digests."""


@dataclass(frozen=True)
class Record:
    """By the step's id."""

    keys: dict[str, str] = field(default_factory=dict)
    manifests: dict[str, Manifest] = field(default_factory=dict)

    def contradicts(self, other: Record) -> bool:
        """A step has another result in each, as a training has that was redone on other hardware."""
        shared = self.manifests.keys() & other.manifests.keys()
        return any(self.manifests[step_id].files != other.manifests[step_id].files for step_id in shared)


@dataclass(frozen=True)
class Table:
    number: int
    started: float
    plan: Plan
    record: Record = field(default_factory=Record)
    also_needs: list[tuple[str, str]] = field(default_factory=list)
    """The kind and key of stored steps that a later run of it can use."""

    @classmethod
    def read(cls, content: dict[str, Any]) -> Table:
        return _adapter().validate_python(content)

    def written(self) -> bytes:
        return _adapter().dump_json(self)


@cache
def _adapter() -> TypeAdapter[Table]:
    return TypeAdapter(Table)


class Sweep(Snapshot):
    """A plan as the store and a table's `record` have it. Steps that ended after it was made are looked up."""

    def __init__(self, plan: Plan, store: Store, record: Record | None = None, recall: Recall | None = None) -> None:
        super().__init__(plan.nodes, store, recall)
        self.plan, self._record = plan, record or Record()

    def knowing(self, entries: dict[str, Entry]) -> Self:
        self.known = dict(entries)
        return self

    def key(self, step_id: str) -> str | None:
        return self._record.keys.get(step_id) or super().key(step_id)

    def _find(self, step_id: str) -> Entry | None:
        if not (recorded := self._record.manifests.get(step_id)):
            return super()._find(step_id)
        entry = Entry(self.nodes[step_id].kind, self._record.keys[step_id], recorded, self.store.storage)
        remade = None if entry.whole else self.store.manifest(entry.kind, entry.key)
        return replace(entry, manifest=remade) if remade and remade.files == recorded.files else entry

    def record(self) -> Record:
        entries = {step_id: entry for step_id in self.nodes if (entry := self.entry(step_id))}
        keys = {step_id: entries[step_id].key if step_id in entries else self.key(step_id) for step_id in self.nodes}
        return Record(
            {step_id: key for step_id, key in keys.items() if key},
            {step_id: entry.manifest for step_id, entry in entries.items()},
        )


@dataclass(frozen=True)
class StoredStatistics:
    """A score's one file, which stays readable when the step's own folder is deleted."""

    digest: str
    address: str
    entry: Entry = field(compare=False)

    @classmethod
    def of(cls, entry: Entry) -> Self:
        return cls(entry.content(entry.names[0]), entry.storage.address, entry)

    def _copied(self) -> bytes | None:
        content = self.entry.storage.read(f"{STATISTICS}/{self.digest}")
        return content if content and sha256(content).hexdigest() == self.digest else None

    def _original(self) -> bytes:
        return self.entry.path(self.entry.names[0]).read_bytes()

    def keep(self) -> None:
        if not self._copied():
            self.entry.storage.write(f"{STATISTICS}/{self.digest}", self._original())

    def load(self) -> np.ndarray:
        return np.load(io.BytesIO(self._copied() or self._original()))
