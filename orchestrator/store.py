"""The store: every finished step, under its key. It is the one source of truth about a sweep.

An attempt writes into a folder of its own and publishes a manifest last, so a step is either whole or absent.
"""

import json
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ..datasets.errors import InputError
from .plan import Plan, digest
from .storage import Storage, open_storage
from .storage.integrity import check_unchanged

FORMAT = 1
_HEADER, _PLANS, _RUNNING = "store/store.json", "store/plans", "store/running"


@cache
def _plans() -> TypeAdapter[Plan]:
    return TypeAdapter(Plan)


def place_of(kind: str, key: str) -> str:
    """The name under which a step has its manifest, attempts, log and checkpoint."""
    return f"store/{kind}/{key}"


@dataclass(frozen=True)
class Entry:
    """A finished step."""

    key: str
    name: str
    """Of its folder, within the sweep's."""
    manifest: dict[str, Any]
    storage: Storage

    @property
    def info(self) -> dict[str, Any]:
        """What the step had to say about its work. Unlike its files, this is no input to later steps."""
        return self.manifest["info"]

    @property
    def files(self) -> list[str]:
        return sorted(self.manifest["files"])

    @property
    def folder(self) -> Path:
        return self.folder_with(self.files)

    def folder_with(self, files: Iterable[str]) -> Path:
        """Its folder on this node, with at least these files in it. Raises `Damaged` if one has changed."""
        for file in files:
            name, facts = f"{self.name}/{file}", self.manifest["files"][file]
            check_unchanged(self.storage.fetch(name, facts["bytes"]), facts["sha256"], f"{self.storage.address}/{name}")
        return self.storage.folder / self.name

    def content(self, only: str | None = None) -> str:
        """A digest of all the files, or of one whatever its name."""
        files = self.manifest["files"]
        return files[only]["sha256"] if only else digest(files)


class Store:
    """`out` is the sweep's folder or its s3:// address. Opening a store writes nothing there."""

    def __init__(self, out: str | Path) -> None:
        self.storage = open_storage(out)
        self.out = self.storage.folder
        """On this node."""
        try:
            header = self._header()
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

    def _header(self) -> dict[str, Any]:
        return self.read_json(_HEADER) or {}

    @property
    def id(self) -> str:
        """Empty until a run has written here."""
        return self._header().get("id", "")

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
            if not self._header():
                self.write_json(_HEADER, {"format": FORMAT, "id": uuid.uuid4().hex})
            yield

    def is_being_written(self) -> bool:
        return self.storage.is_locked()

    def save_plan(self, plan: Plan, show: bool = True) -> Callable[[], Plan | None]:
        """Each sweep name keeps its last plan. Commands on the folder show the last saved with `show`.

        Returns a function that brings back, and returns, the plan that was shown before, if there was one.
        """
        name, header = f"{digest(plan.name)}.json", self._header()
        replaced = self.storage.read(f"{_PLANS}/{name}")
        self.write_json(f"{_PLANS}/{name}", _plans().dump_python(plan, mode="json"))
        if show:
            self.write_json(_HEADER, header | {"plan": name})

        def undo() -> Plan | None:
            if "plan" not in header:
                return None
            if replaced:
                self.storage.write(f"{_PLANS}/{name}", replaced)
            else:
                self.storage.remove(f"{_PLANS}/{name}")
            self.write_json(_HEADER, header)
            return self.load_plan()

        return undo

    def _plan(self, name: str | None) -> Plan | None:
        saved = self.read_json(f"{_PLANS}/{name}") if name else None
        return _plans().validate_python(saved) if saved else None

    def load_plan(self) -> Plan | None:
        return self._plan(self._header().get("plan"))

    def all_plans(self) -> list[Plan | None]:
        """None stands for one that is damaged."""
        return [self._plan(name) for name in self.storage.sizes(_PLANS) if name.endswith(".json")]

    def entry(self, kind: str, key: str) -> Entry | None:
        """An entry with a missing or truncated file counts as absent."""
        if not (manifest := self.read_json(f"{place_of(kind, key)}/manifest.json")):
            return None
        name = f"{place_of(kind, key)}/{manifest['attempt']}"
        sizes = self.storage.sizes(name)
        whole = all(sizes.get(file) == facts["bytes"] for file, facts in manifest["files"].items())
        return Entry(key, name, manifest, self.storage) if whole else None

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
            place, entry = place_of(state["kind"], state["key"]), self.entry(state["kind"], state["key"])
            if not entry or entry.manifest["attempt"] != attempt:
                self.storage.remove(f"{place}/{attempt}")
            if entry:
                self.storage.remove(f"{place}/checkpoint.npz")
        self.storage.remove(f"{_RUNNING}/{attempt}.json")

    def _attempts(self) -> list[str]:
        return [name.removesuffix(".json") for name in self.storage.sizes(_RUNNING) if name.endswith(".json")]

    def _discard_unfinished(self) -> None:
        for attempt in self._attempts():
            self.end(attempt)

    def running(self) -> dict[str, dict[str, Any]]:
        """The `share` done and `seconds` spent of each attempt under way, by key."""
        states = []
        for attempt in self._attempts():
            with suppress(OSError):  # object storage may refuse a file that is replaced while it is read
                states.append(self.read_json(f"{_RUNNING}/{attempt}.json"))
        return {state["key"]: state for state in states if state}
