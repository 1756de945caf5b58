"""A user's files count by their content. Digests are remembered for as long as a file is untouched."""

import time
from pathlib import Path

from ..datasets.errors import InputError
from ..datasets.text import estimate_size
from .plan import SourceFile
from .store import Store, file_digest, read_json, write_json

SETTLED_SECONDS = 2
"""A file younger than this could change again within the same tick of its file system's clock."""


class Sources:
    def __init__(self, store: Store) -> None:
        self._cache = store.root / "sources.json"
        self._known = read_json(self._cache) or {}
        self._seen = {}

    def _facts(self, path: Path) -> dict:
        if str(path) not in self._seen:
            stat = path.stat()
            stamp = [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
            facts = self._known.get(str(path))
            if not facts or facts["stamp"] != stamp:
                facts = {"stamp": stamp, "size": estimate_size(path), "digest": file_digest(path)}
                if time.time() - stat.st_ctime > SETTLED_SECONDS:
                    self._known[str(path)] = facts
            self._seen[str(path)] = facts
        return self._seen[str(path)]

    def file(self, path: Path, place: str) -> SourceFile:
        if not path.is_file():
            raise InputError(f"{place}: there is no file {path}. Names start from data.root, and that from the spec.")
        return SourceFile(str(path), self._facts(path)["digest"])

    def size(self, files: list[SourceFile]) -> tuple[float, float]:
        """Roughly how many lines these files have, and how many bytes each."""
        sizes = [self._facts(Path(file.path))["size"] for file in files]
        lines = sum(count for count, _ in sizes)
        return lines, sum(count * each for count, each in sizes) / max(1, lines)

    def remember(self) -> None:
        write_json(self._cache, self._known)
