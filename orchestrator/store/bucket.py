"""S3, or a server that speaks its protocol. Each node keeps one copy of the files that it has needed.

There is no rename, but an object appears whole or not at all. There are no locks either, so the writer holds a lease.
"""

import hashlib
import logging
import os
import re
import signal
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock

from ...datasets.errors import InputError
from .disk import Disk, replacing
from .locations import cache_folder

RENEW_SECONDS = 3
LEASE_SECONDS = 20
"""A lease that nobody renews for this long is a dead run's."""
_LEASE = "store/lease"


class Bucket:
    def __init__(self, address: str) -> None:
        if not re.fullmatch(r"s3://[a-z0-9][a-z0-9.-]+(/[^?]*)?", address):
            raise InputError(
                "a sweep lies in a folder or at s3://BUCKET/PREFIX. Keys and the server's address belong in "
                "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL, or in AWS's own files."
            )
        self.address = address.rstrip("/")
        self._endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        place = hashlib.sha256(f"{self._endpoint} {self.address}".encode()).hexdigest()[:16]
        self._copy = Disk(cache_folder() / "stores" / place)
        self.folder = self._copy.folder

    @cached_property
    def _s3(self) -> Any:
        from pyarrow import fs

        s3: Any = fs  # its classes are not typed
        region = None if self._endpoint else s3.resolve_s3_region(self._key("").partition("/")[0])
        return s3.S3FileSystem(endpoint_override=self._endpoint, region=region)

    def _key(self, name: str) -> str:
        return f"{self.address.removeprefix('s3://')}/{name}"

    def read(self, name: str) -> bytes | None:
        with suppress(FileNotFoundError), self._s3.open_input_file(self._key(name)) as file:
            return file.read()
        return None

    def write(self, name: str, content: bytes) -> None:
        with self._s3.open_output_stream(self._key(name), compression=None) as file:
            file.write(content)

    def sizes(self, name: str) -> dict[str, int]:
        from pyarrow import fs

        selector = fs.FileSelector(self._key(name), allow_not_found=True, recursive=True)  # pyright: ignore
        found = self._s3.get_file_info(selector)
        return {file.path.removeprefix(f"{self._key(name)}/"): file.size for file in found if file.is_file}

    def remove(self, name: str) -> None:
        self._copy.remove(name)
        with suppress(FileNotFoundError):
            is_file = self._s3.get_file_info(self._key(name)).is_file
            (self._s3.delete_file if is_file else self._s3.delete_dir)(self._key(name))

    def send(self, name: str) -> None:
        from pyarrow import fs

        fs.copy_files(str(self.folder / name), self._key(name), destination_filesystem=self._s3)

    def fetch(self, name: str, size: int | None = None) -> Path:
        """A file whose `size` is given never changes, so a copy of that size is kept. A missing file has no copy."""
        from pyarrow import fs

        def has_copy() -> bool:
            return path.is_file() and path.stat().st_size == size

        path = self.folder / name
        if not has_copy():
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / "fetching" / name.replace("/", "-")):
                try:
                    if not has_copy():
                        with replacing(path) as partial:
                            fs.copy_files(self._key(name), str(partial), source_filesystem=self._s3)
                except FileNotFoundError:
                    path.unlink(missing_ok=True)
        return path

    def _ours(self) -> bool:
        return (self.read(_LEASE) or b"").startswith(f"{self._node} ".encode())

    def _renewed(self, seconds: float) -> bool:
        """Whether someone holds the lease. No two clocks are compared: a holder shows by changing it."""
        first, deadline = self.read(_LEASE), time.monotonic() + seconds
        if self._ours():  # then the operating system knows
            return False
        while first and time.monotonic() < deadline:
            time.sleep(RENEW_SECONDS / 3)
            if (now := self.read(_LEASE)) != first:
                return bool(now)
        return False

    @cached_property
    def _node(self) -> str:
        """Names this node's copy, whose file lock keeps out a second run here."""
        if not self._copy.read("node"):
            self._copy.write("node", uuid.uuid4().hex.encode())
        return (self._copy.read("node") or b"").decode()

    @contextmanager
    def lock(self) -> Iterator[None]:
        done = threading.Event()

        def renew() -> None:
            while not done.wait(RENEW_SECONDS):
                with suppress(OSError):
                    if not self._ours():  # this run was cut off for so long that another has taken over
                        logging.getLogger(__name__).error("Another mtsweep now works in %s.", self.address)
                        return signal.raise_signal(signal.SIGINT)
                    self.write(_LEASE, f"{self._node} {uuid.uuid4().hex}".encode())

        with self._copy.lock():
            if self._renewed(LEASE_SECONDS):
                raise TimeoutError
            self.write(_LEASE, claim := f"{self._node} {uuid.uuid4().hex}".encode())
            time.sleep(RENEW_SECONDS / 3)  # of two runs that start together, the later claim stands
            if self.read(_LEASE) != claim:
                raise TimeoutError
            (renewer := threading.Thread(target=renew, daemon=True)).start()
            try:
                yield
            finally:
                done.set()
                renewer.join()
                if self._ours():
                    self.remove(_LEASE)

    def is_locked(self) -> bool:
        return self._copy.is_locked() or self._renewed(2 * RENEW_SECONDS)
