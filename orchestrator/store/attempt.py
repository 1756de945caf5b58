"""One try at a step: its folder, log, progress and checkpoint, and the manifest that publishes it."""

import json
import os
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..graph.outputs import Output
from ..graph.step import Step
from .entry import place_of
from .integrity import file_digest
from .manifest import FileFacts, Manifest
from .store import Store

_SEND_LOG_SECONDS = 10


def _flush(path: Path) -> None:
    """After a power cut, a file that was not flushed can have its size but not its content."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


class Attempt:
    """As a context, it leaves no file behind unless it has published them."""

    def __init__(
        self, store: Store, kind: str, key: str, checkpoint_seconds: float, environment: Callable[[], dict[str, Any]]
    ) -> None:
        self._store, self._kind, self._key, self._place = store, kind, key, place_of(kind, key)
        self._id = uuid.uuid4().hex[:8]
        self.folder = store.out / self._place / self._id
        self._started, self._cpu_start = time.time(), time.process_time()
        self._earlier = {"seconds": 0.0, "cpu_seconds": 0.0}
        self._environment, self._earlier_environments = environment, []
        self._checkpoint_seconds, self._saved, self._log_sent = checkpoint_seconds, time.monotonic(), 0.0
        self.discarded = False
        """It outlived its run, as the worker of a dead node can, and the step may be another's by now."""

    def __enter__(self) -> Attempt:
        self._store.mark(self._id, self._kind, self._key, 0, self._started)
        self._store.log(self._kind, self._key)  # so that this node adds to what another has written
        self.folder.mkdir(parents=True)
        self._store.set_failure(self._kind, self._key, None)
        return self

    def __exit__(self, *_: object) -> None:
        self.discarded = not self.folder.exists()
        self._store.end(self._id)

    def _stop_if_discarded(self) -> None:
        if not self.folder.exists():
            raise FileNotFoundError(f"its folder {self.folder} has been removed")

    def log(self, message: str, last: bool = False) -> None:
        name = f"{self._place}/log.txt"
        with (self._store.out / name).open("a", encoding="utf-8") as file:
            file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {message}\n")
        if last or time.monotonic() > self._log_sent + _SEND_LOG_SECONDS:
            self._log_sent = time.monotonic()
            with suppress(OSError):  # a passing fault of the storage must not end the work
                self._store.storage.send(name)

    def progress(self, share: float) -> None:
        self._stop_if_discarded()
        with suppress(OSError):
            self._store.mark(self._id, self._kind, self._key, share, self._started - self._earlier["seconds"])

    def _spent(self) -> dict[str, float]:
        """With the work of earlier attempts that this one builds on."""
        spent = {"seconds": time.time() - self._started, "cpu_seconds": time.process_time() - self._cpu_start}
        return {name: value + self._earlier[name] for name, value in spent.items()}

    def checkpoint_due(self) -> bool:
        return time.monotonic() >= self._saved + self._checkpoint_seconds

    def save_checkpoint(self, arrays: Mapping[str, Any]) -> None:
        """It replaces the last one only once it is whole."""
        self._stop_if_discarded()
        name, partial = f"{self._place}/checkpoint.npz", self.folder / "checkpoint.npz"
        environments = [*self._earlier_environments, self._environment()]
        try:
            np.savez(
                partial, allow_pickle=False, attempt=json.dumps([self._spent(), environments, len(arrays)]), **arrays
            )
            _flush(partial)
            partial.replace(self._store.out / name)
            self._store.storage.send(name)
        except OSError as error:
            partial.unlink(missing_ok=True)
            self.log(f"no checkpoint was saved: {error}")
        self._saved = time.monotonic()

    def load_checkpoint(self) -> dict[str, np.ndarray] | None:
        """None if there is none, or if it is damaged."""
        path = self._store.storage.fetch(f"{self._place}/checkpoint.npz")
        with suppress(Exception), path.open("rb") as file:  # zip and npy have many ways to fail
            arrays = dict(np.load(file))
            spent, environments, count = json.loads(arrays.pop("attempt").item())
            if count == len(arrays):
                self._earlier, self._earlier_environments = spent, environments
                return arrays
        return None

    def publish(self, step: Step[Any], contents: list[str], made: Output) -> None:
        files: dict[str, FileFacts] = {}
        for path in sorted(self.folder.iterdir()):
            files[path.name] = {"bytes": path.stat().st_size, "sha256": file_digest(path)}
            _flush(path)
            self._store.storage.send(f"{self._place}/{self._id}/{path.name}")
        spent = self._spent()
        manifest = Manifest(
            attempt=self._id,
            files=files,
            started=self._started,
            seconds=spent["seconds"],
            cpu_seconds=spent["cpu_seconds"],
            info=made.facts(),
            settings=step.settings,
            consumed=contents,
            version=step.version,
            environment=self._environment(),
            resumed_from=self._earlier_environments,
        )
        self._store.publish(self._kind, self._key, manifest)
