"""A user's files count by their content. Digests are remembered for as long as a file is untouched."""

import time
from pathlib import Path

from ...datasets.errors import InputError
from ..store.integrity import file_digest
from ..store.store import Store

_KNOWN = "store/sources.json"
SETTLED_SECONDS = 2
"""A file younger than this could change again within the same tick of its file system's clock."""


class Digests:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._known = store.read_json(_KNOWN) or {}

    def of(self, path: Path) -> str:
        stat = path.stat()
        stamp = [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
        if (facts := self._known.get(str(path))) and facts["stamp"] == stamp:
            return facts["digest"]
        try:
            digest = file_digest(path)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        if time.time() - stat.st_ctime > SETTLED_SECONDS:
            self._known[str(path)] = {"stamp": stamp, "digest": digest}
        return digest

    def remember(self) -> None:
        self._store.write_json(_KNOWN, self._known)
