"""A local or shared folder."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_LOCK = "store/lock"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a file to write, which then takes the place of `path`. Readers see the old or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class Disk:
    def __init__(self, folder: Path) -> None:
        self.folder, self.address = folder, str(folder)

    def read(self, name: str) -> bytes | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            return (self.folder / name).read_bytes()
        return None

    def write(self, name: str, content: bytes) -> None:
        with replacing(self.folder / name) as partial:
            partial.write_bytes(content)

    def sizes(self, name: str) -> dict[str, int]:
        """Of all the files under a name, by the rest of theirs."""
        top, sizes = f"{self.folder}/{name}/", {}
        for folder, _, files in os.walk(top):
            for path in (f"{folder.rstrip('/')}/{file}" for file in files):
                with suppress(FileNotFoundError):
                    sizes[path.removeprefix(top)] = os.stat(path).st_size  # noqa: PTH116  # a third of Path's time
        return sizes

    def remove(self, name: str) -> None:
        """A file, or all that is under a name. It need not exist."""
        if (path := self.folder / name).is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)

    def send(self, name: str) -> None:
        """The file is where it belongs already."""

    def fetch(self, name: str, size: int | None = None) -> Path:
        return self.folder / name

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Raises `TimeoutError` if it is held. The operating system frees the lock of a process that dies."""
        (self.folder / _LOCK).parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / _LOCK).acquire(timeout=1):
            yield

    def is_locked(self) -> bool:
        try:
            with FileLock(self.folder / _LOCK).acquire(timeout=0):
                return False
        except OSError as error:  # also raised for a folder that we may only read
            return isinstance(error, Timeout)
