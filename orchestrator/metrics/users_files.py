"""Files that a metric reads where they lie, being too large to travel with it. They count by their content."""

from collections.abc import Callable, Mapping
from pathlib import Path

from ...datasets.errors import InputError
from ..store.integrity import file_digest

DigestOf = Callable[[Path], str]


def digest_of_file(path: Path) -> str:
    try:
        return file_digest(path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def check_as_planned(name: str, digests: Mapping[str, str]) -> None:
    """Otherwise a score would be stored under the key of other files. `digests` are by path."""
    for path, planned in digests.items():
        if digest_of_file(Path(path)) != planned:
            raise InputError(f"{name}: {path} has changed since the sweep was planned. Run it again.")
