"""Whether a file is still what was stored."""

import hashlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

SET_ASIDE = ".damaged"


class Damaged(OSError):
    """A stored file has changed. The message says what to do."""


class Gone(Damaged):
    """A stored file has been deleted."""


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(1 << 14)
def _digest_as_of(path: Path, modified: int) -> str:
    """Every shard of a step may read the same large file."""
    return file_digest(path)


def check_unchanged(path: Path, digest: str, address: str) -> None:
    """A file that has changed is set aside, so that its step counts as missing. `address` names it to the user."""
    if _digest_as_of(path, path.stat().st_mtime_ns) != digest:
        with suppress(OSError):
            path.replace(path.with_name(f"{path.name}{SET_ASIDE}"))
        raise Damaged(f"{address} has changed since it was stored. It is set aside, and mtsweep run makes it again.")
