"""What the store holds of a graph.

A step's key covers the content of its inputs, so it is known only once they exist. A step that is redone with the
same result leaves all later steps done; one redone with another result leaves none of them.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from ..graph.graph import Node
from ..graph.outputs import Output, Ref
from ..graph.step import key_of
from .entry import Entry
from .manifest import Manifest
from .store import Store

Status = Literal["done", "failed", "missing"]
type Recall = Callable[[str, str], Manifest | None]
"""Another copy of the manifest of this kind and key, for when the store's own is gone."""


class State:
    """A step that is missing is looked for again each time."""

    def __init__(self, nodes: Mapping[str, Node], store: Store, recall: Recall | None = None) -> None:
        self.nodes, self.store, self.recall = nodes, store, recall
        self.known: dict[str, Entry] = {}

    def contents(self, step_id: str) -> list[str] | None:
        """The digest of each input, or None while one is missing."""
        contents = []
        for parent, file in self.nodes[step_id].inputs:
            if not (entry := self.entry(parent)):
                return None
            contents.append(entry.content(file))
        return contents

    def key(self, step_id: str) -> str | None:
        contents = self.contents(step_id)
        return None if contents is None else key_of(self.nodes[step_id].recipe, contents)

    def shard_keys(self, step_id: str) -> list[str]:
        """Those of the parts that a sharded step is joined from."""
        node = self.nodes[step_id]
        if node.sharded is None or (contents := self.contents(step_id)) is None:
            return []
        text = self.known[node.parents[node.sharded]]
        before, after = contents[: node.sharded], contents[node.sharded + 1 :]
        return [key_of(node.recipe, [*before, text.content(name), *after]) for name in text.names]

    def _find(self, step_id: str) -> Entry | None:
        kind, key = self.nodes[step_id].kind, self.key(step_id)
        if not key:
            return None
        manifest = self.store.manifest(kind, key) or (self.recall and self.recall(kind, key))
        return self.store.entry_with(kind, key, manifest) if manifest else None

    def entry(self, step_id: str) -> Entry | None:
        if step_id not in self.known and (entry := self._find(step_id)):
            self.known[step_id] = entry
        return self.known.get(step_id)

    def get[T: Output](self, ref: Ref[T] | None) -> T | None:
        return entry.open(ref) if ref and (entry := self.entry(ref.id)) else None

    def __getitem__[T: Output](self, ref: Ref[T]) -> T:
        """The output of a step that is known to be done."""
        if not (entry := self.entry(ref.id)):
            raise LookupError(f"'{self.nodes[ref.id].label}' has gone from the store; run again to redo it")
        return entry.open(ref)

    def whole[T: Output](self, ref: Ref[T] | None) -> T | None:
        """The output, if none of its files has been deleted."""
        return entry.open(ref) if ref and (entry := self.entry(ref.id)) and entry.whole else None

    def missing(self, refs: Iterable[Ref[Any]]) -> list[Ref[Any]]:
        return [ref for ref in refs if not self.entry(ref.id)]


class Snapshot(State):
    """For reporting: each step is looked up once, so what is missing stays missing and answers stay consistent."""

    def __init__(self, nodes: Mapping[str, Node], store: Store, recall: Recall | None = None) -> None:
        super().__init__(nodes, store, recall)
        self._absent: set[str] = set()
        self._causes: dict[str, str | None] = {}

    def entry(self, step_id: str) -> Entry | None:
        if step_id not in self._absent and (entry := super().entry(step_id)):
            return entry
        self._absent.add(step_id)
        return None

    def cause(self, step_id: str) -> str | None:
        """Why the step has failed, or one that it rests on."""
        if self.entry(step_id):
            return None
        if step_id not in self._causes:
            node = self.nodes[step_id]
            if key := self.key(step_id):
                cause = self.store.failure(node.kind, key)
                self._causes[step_id] = cause and f"{node.kind}: {cause}"
            else:
                self._causes[step_id] = next(filter(None, map(self.cause, node.parents)), None)
        return self._causes[step_id]

    def failure(self, refs: Iterable[Ref[Any]]) -> str | None:
        return next(filter(None, (self.cause(ref.id) for ref in refs)), None)

    def status(self, refs: list[Ref[Any]]) -> Status:
        return "done" if not self.missing(refs) else "failed" if self.failure(refs) else "missing"
