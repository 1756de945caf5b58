"""The store: every finished step, under its key. It is the one source of truth about a sweep.

An attempt writes into a folder of its own and publishes a manifest last, so a step is either whole or absent.
"""

import hashlib
import json
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from ..datasets.errors import InputError
from .plan import Plan, digest

FORMAT = 1


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    """Readers see the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    partial.write_bytes(json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False).encode() + b"\n")
    partial.replace(path)


def read_json(path: Path) -> Any:
    """None if the file is missing or cut short."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Entry:
    """A finished step."""

    key: str
    folder: Path
    manifest: dict[str, Any]

    @property
    def info(self) -> dict[str, Any]:
        """What the step had to say about its work. Unlike its files, this is no input to later steps."""
        return self.manifest["info"]

    def content(self, only: str | None = None) -> str:
        """A digest of all the files, or of one whatever its name."""
        files = self.manifest["files"]
        return files[only]["sha256"] if only else digest(files)


@dataclass(frozen=True)
class Attempt:
    key: str
    folder: Path
    marker: Path
    started: float

    def progress(self, share: float) -> None:
        state = {"kind": self.folder.parents[1].name, "key": self.key, "share": share}
        write_json(self.marker, state | {"seconds": time.time() - self.started})

    def publish(self, record: dict[str, Any]) -> None:
        files = {
            path.name: {"bytes": path.stat().st_size, "sha256": file_digest(path)}
            for path in sorted(self.folder.iterdir())
        }
        times = {"started": self.started, "seconds": time.time() - self.started}
        write_json(
            self.folder.parent / "manifest.json",
            {"attempt": self.folder.name, "files": files} | times | record,
        )


class Store:
    """`out` is the sweep's output folder. Opening a store writes nothing."""

    def __init__(self, out: str | Path) -> None:
        self.out = Path(out).absolute()
        self.root = self.out / "store"
        if (self._header() or {}).get("format", FORMAT) > FORMAT:
            raise InputError(f"{out} was written by a newer mtsweep. Upgrade to open it.")

    def _header(self) -> Any:
        return read_json(self.root / "store.json")

    @property
    def id(self) -> str:
        return self._header()["id"]

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Held by one run at a time. The operating system frees the lock of a run that dies."""
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.root / "lock").acquire(timeout=1)
        except Timeout:
            raise InputError(f"another mtsweep is working in {self.out}. Wait for it, or use another folder.") from None
        except OSError as error:
            raise InputError(f"cannot write in {self.out}: {error.strerror}.") from None
        with lock:
            if not self._header():
                write_json(self.root / "store.json", {"format": FORMAT, "id": uuid.uuid4().hex})
            self._discard_unfinished()
            try:
                yield
            finally:
                self._discard_unfinished()

    def is_being_written(self) -> bool:
        try:
            with FileLock(self.root / "lock").acquire(timeout=0):
                return False
        except OSError as error:  # also raised for a folder that we may only read
            return isinstance(error, Timeout)

    def save_plan(self, plan: Plan) -> None:
        """Each sweep name keeps its last plan; commands on the folder show the last saved."""
        name = f"{digest(plan.name)}.json"
        write_json(self.root / "plans" / name, asdict(plan))
        write_json(self.root / "store.json", self._header() | {"plan": name})

    def load_plan(self) -> Plan | None:
        name = (self._header() or {}).get("plan")
        saved = read_json(self.root / "plans" / name) if name else None
        return TypeAdapter(Plan).validate_python(saved) if saved else None

    def _place(self, kind: str, key: str) -> Path:
        return self.root / kind / key

    def entry(self, kind: str, key: str) -> Entry | None:
        """An entry with a missing or truncated file counts as absent."""
        manifest = read_json(self._place(kind, key) / "manifest.json")
        if not manifest:
            return None
        folder = self._place(kind, key) / manifest["attempt"]
        with suppress(FileNotFoundError):
            if all((folder / name).stat().st_size == file["bytes"] for name, file in manifest["files"].items()):
                return Entry(key, folder, manifest)
        return None

    def log(self, kind: str, key: str) -> Path:
        return self._place(kind, key) / "log.txt"

    def failure(self, kind: str, key: str) -> str | None:
        return read_json(self._place(kind, key) / "failure.json")

    def set_failure(self, kind: str, key: str, cause: str | None) -> None:
        path = self._place(kind, key) / "failure.json"
        if cause:
            write_json(path, cause)
        else:
            path.unlink(missing_ok=True)

    def begin(self, kind: str, key: str) -> Attempt:
        name = uuid.uuid4().hex[:8]
        attempt = Attempt(key, self._place(kind, key) / name, self.root / "running" / f"{name}.json", time.time())
        attempt.progress(0)
        attempt.folder.mkdir(parents=True)
        self.set_failure(kind, key, None)
        return attempt

    def end(self, marker: Path) -> None:
        """Removes an attempt's files unless it published them."""
        if state := read_json(marker):
            entry = self.entry(state["kind"], state["key"])
            if not entry or entry.folder.name != marker.stem:
                shutil.rmtree(self._place(state["kind"], state["key"]) / marker.stem, ignore_errors=True)
        marker.unlink(missing_ok=True)

    def _markers(self) -> list[Path]:
        return list((self.root / "running").glob("*.json"))

    def _discard_unfinished(self) -> None:
        for marker in self._markers():
            self.end(marker)

    def running(self) -> dict[str, dict[str, Any]]:
        """The `share` done and `seconds` spent of each attempt under way, by key."""
        return {state["key"]: state for state in map(read_json, self._markers()) if state}
