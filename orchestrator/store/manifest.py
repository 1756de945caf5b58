"""What is written last of a finished step, and vouches for its files."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any, Self, TypedDict

_SEAL = b'{"seal": "'
_SEAL_END = len(_SEAL) + 24


def _seal_of(rest: bytes) -> bytes:
    return _SEAL + hashlib.sha256(rest).hexdigest()[:24].encode()


def sealed(content: bytes) -> bytes:
    """Puts the digest of a JSON object into it, as its first member."""
    rest = b'", ' + content.removeprefix(b"{") + b"\n"
    return _seal_of(rest) + rest


def unsealed(content: bytes | None, required: bool = True) -> dict[str, Any] | None:
    """The object, or None if it is missing or has changed. Format 1 had no seals."""
    if not content:
        return None
    if (required or content.startswith(_SEAL)) and content[:_SEAL_END] != _seal_of(content[_SEAL_END:]):
        return None
    try:
        return {name: value for name, value in json.loads(content).items() if name != "seal"}
    except ValueError, AttributeError:
        return None


class FileFacts(TypedDict):
    bytes: int
    sha256: str


@dataclass(frozen=True)
class Manifest:
    attempt: str
    """The folder of its files."""
    files: dict[str, FileFacts]
    started: float
    seconds: float
    cpu_seconds: float
    info: dict[str, Any]
    """The facts of its `Output`."""
    settings: dict[str, Any]
    consumed: Any
    """The digests of its inputs."""
    version: int
    environment: dict[str, Any]
    resumed_from: list[dict[str, Any]] = field(default_factory=list)
    """The environments of the earlier attempts that it went on from."""

    @classmethod
    def read(cls, content: bytes | None, seal_required: bool = True) -> Self | None:
        """None if it is missing or damaged."""
        try:
            return cls(**unsealed(content, seal_required) or {})
        except TypeError:
            return None

    def written(self) -> bytes:
        return sealed(json.dumps(vars(self), ensure_ascii=False, allow_nan=False).encode())
