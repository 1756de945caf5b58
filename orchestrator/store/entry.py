"""A finished step in the store."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..graph.digests import digest
from ..graph.outputs import Output, Ref
from .integrity import SET_ASIDE, Gone, check_unchanged
from .manifest import Manifest
from .storage import Storage


def place_of(kind: str, key: str) -> str:
    """The name under which a step has its manifest, attempts, log and checkpoint."""
    return f"store/{kind}/{key}"


@dataclass(frozen=True)
class Entry:
    """Its files may have been deleted to free space. It still has its facts, and still gives later steps their keys."""

    kind: str
    key: str
    manifest: Manifest
    storage: Storage
    only: str | None = None
    """The one file that it stands for, if not all."""

    @property
    def name(self) -> str:
        """Of its folder, within the sweep's."""
        return f"{place_of(self.kind, self.key)}/{self.manifest.attempt}"

    @property
    def names(self) -> list[str]:
        return [self.only] if self.only else sorted(self.manifest.files)

    @cached_property
    def _sizes(self) -> dict[str, int]:
        return self.storage.sizes(self.name)

    @property
    def whole(self) -> bool:
        return all(self._sizes.get(name) == facts["bytes"] for name, facts in self.manifest.files.items())

    @property
    def damaged(self) -> bool:
        """A file has been cut short, or was found to have changed."""
        return any(
            self._sizes[name] != facts["bytes"] if name in self._sizes else f"{name}{SET_ASIDE}" in self._sizes
            for name, facts in self.manifest.files.items()
        )

    def path(self, name: str) -> Path:
        """On this node. Raises `Gone` if the file has been deleted, and `Damaged` if it has changed."""
        facts, address = self.manifest.files[name], f"{self.storage.address}/{self.name}/{name}"
        path = self.storage.fetch(f"{self.name}/{name}", facts["bytes"])
        try:
            check_unchanged(path, facts["sha256"], address)
        except FileNotFoundError:
            raise Gone(f"{address} has been deleted. mtsweep run --restore makes it again.") from None
        return path

    @property
    def folder(self) -> Path:
        """On this node, with all its files in it."""
        for name in self.names:
            self.path(name)
        return self.storage.folder / self.name

    def content(self, only: str | None = None) -> str:
        """A digest of all the files, or of one whatever its name."""
        return self.manifest.files[only]["sha256"] if only else self._content

    @cached_property
    def _content(self) -> str:
        return digest(self.manifest.files)

    def open[T: Output](self, ref: Ref[T]) -> T:
        return ref.output.of(self.manifest.info, replace(self, only=ref.file) if ref.file else self)
