"""The store: every finished step, under its key. It is the one source of truth about a sweep.

An attempt writes into a folder of its own and publishes a manifest last, so a step is either whole or absent.
"""

import json
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...datasets.errors import InputError
from .entry import Entry, place_of
from .manifest import Manifest
from .storage import open_storage

FORMAT = 2
NFS_SECONDS = 90
_HEADER, _RUNNING = "store/store.json", "store/running"


class Underway(NamedTuple):
    share: float
    seconds: float


class Store:
    """`out` is the sweep's folder or its s3:// address. Opening a store writes nothing there."""

    def __init__(self, out: str | Path) -> None:
        self.storage = open_storage(out)
        self.out = self.storage.folder
        """On this node."""
        try:
            header = self.header()
        except OSError as error:
            raise InputError(f"cannot open {out}: {error.strerror or error}") from None
        if header.get("format", FORMAT) > FORMAT:
            raise InputError(f"{out} was written by a newer mtsweep. Upgrade to open it.")

    def __reduce__(self) -> tuple[Any, ...]:
        """Another node has another cache."""
        return Store, (self.storage.address,)

    def read_json(self, name: str) -> Any:
        """None if the file is missing or cut short."""
        try:
            return json.loads(self.storage.read(name) or "")
        except ValueError:
            return None

    def write_json(self, name: str, value: Any, indent: int | None = None) -> None:
        self.storage.write(name, json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False).encode() + b"\n")

    def header(self) -> dict[str, Any]:
        header = self.read_json(_HEADER)
        return header if isinstance(header, dict) else {}

    def update_header(self, **values: Any) -> None:
        self.write_json(_HEADER, self.header() | values)

    @property
    def id(self) -> str:
        """Empty until a run has written here."""
        return self.header().get("id", "")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Held by one run at a time. That of a run which has died does not hold."""
        with ExitStack() as stack:
            where = self.storage.address
            try:
                stack.enter_context(self.storage.lock())
            except TimeoutError:
                raise InputError(
                    f"another mtsweep is working in {where}. Wait for it, or use another folder."
                ) from None
            except OSError as error:
                raise InputError(f"cannot write in {where}: {error.strerror or error}.") from None
            self._discard_unfinished()
            stack.callback(self._discard_unfinished)
            if not self.header():
                self.write_json(_HEADER, {"format": FORMAT, "id": uuid.uuid4().hex})
            yield

    def is_being_written(self) -> bool:
        return self.storage.is_locked()

    def manifest(self, kind: str, key: str) -> Manifest | None:
        return Manifest.read(self.storage.read(f"{place_of(kind, key)}/manifest.json"))

    def publish(self, kind: str, key: str, manifest: Manifest) -> None:
        self.storage.write(f"{place_of(kind, key)}/manifest.json", manifest.written())

    def entry_with(self, kind: str, key: str, manifest: Manifest) -> Entry | None:
        """An entry with a damaged file counts as absent."""
        entry = Entry(kind, key, manifest, self.storage)
        return None if entry.damaged else entry

    def whole_entry(self, kind: str, key: str) -> Entry | None:
        manifest = self.manifest(kind, key)
        return entry if manifest and (entry := Entry(kind, key, manifest, self.storage)).whole else None

    def wait_for(self, kind: str, key: str) -> Entry | None:
        """For a step that another node says is done. An NFS client remembers for a minute that a file was missing."""
        deadline = time.monotonic() + NFS_SECONDS
        while not (manifest := self.manifest(kind, key)) and time.monotonic() < deadline:
            time.sleep(1)
        return Entry(kind, key, manifest, self.storage) if manifest else None

    def log(self, kind: str, key: str) -> Path:
        """A copy on this node, which does not exist if the step has never started."""
        return self.storage.fetch(f"{place_of(kind, key)}/log.txt")

    def failure(self, kind: str, key: str) -> str | None:
        return self.read_json(f"{place_of(kind, key)}/failure.json")

    def set_failure(self, kind: str, key: str, cause: str | None) -> None:
        if cause:
            self.write_json(f"{place_of(kind, key)}/failure.json", cause)
        else:
            self.storage.remove(f"{place_of(kind, key)}/failure.json")

    def mark(self, attempt: str, kind: str, key: str, share: float, started: float) -> None:
        """Says that an attempt is under way, and how far it is."""
        state = {"kind": kind, "key": key, "share": share, "seconds": time.time() - started}
        self.write_json(f"{_RUNNING}/{attempt}.json", state)

    def end(self, attempt: str) -> None:
        """Removes an attempt's files unless it published them, and the step's checkpoint once the step is done."""
        if state := self.read_json(f"{_RUNNING}/{attempt}.json"):
            place = place_of(state["kind"], state["key"])
            manifest = Manifest.read(self.storage.read(f"{place}/manifest.json"), seal_required=False)
            if not manifest or manifest.attempt != attempt:
                self.storage.remove(f"{place}/{attempt}")
            if manifest and Entry(state["kind"], state["key"], manifest, self.storage).whole:
                self.storage.remove(f"{place}/checkpoint.npz")
        self.storage.remove(f"{_RUNNING}/{attempt}.json")

    def _attempts(self) -> list[str]:
        return [name.removesuffix(".json") for name in self.storage.sizes(_RUNNING) if name.endswith(".json")]

    def _discard_unfinished(self) -> None:
        for attempt in self._attempts():
            self.end(attempt)

    def running(self) -> dict[str, Underway]:
        """The attempts under way, by key."""
        states = []
        for attempt in self._attempts():
            with suppress(OSError):  # object storage may refuse a file that is replaced while it is read
                states.append(self.read_json(f"{_RUNNING}/{attempt}.json"))
        return {state["key"]: Underway(state["share"], state["seconds"]) for state in states if state}
