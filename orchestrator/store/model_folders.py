"""Opens a model by its address, with the checks that a step would make."""

import re
from pathlib import Path

from .entry import Entry
from .integrity import Damaged
from .locations import is_url
from .manifest import Manifest
from .storage import open_storage


def place_in_store(address: str | Path) -> tuple[str, str, str, str] | None:
    """The sweep's folder, and the kind, key and attempt, if the address is that of a step's files."""
    whole = str(address).rstrip("/") if is_url(str(address)) else Path(address).resolve().as_posix()
    found = re.fullmatch("(.*)/store/([a-z]+)/([0-9a-f]{24})/([0-9a-f]{8})", whole)
    return (found[1] or "/", found[2], found[3], found[4]) if found else None


def local_folder(address: str | Path) -> Path:
    """The folder itself, or a copy of what lies at an s3:// address. A step's files are checked by its manifest."""
    if place := place_in_store(address):
        out, kind, key, attempt = place
        storage = open_storage(out)
        if (content := storage.read(f"store/{kind}/{key}/manifest.json")) is not None:
            if not (manifest := Manifest.read(content, seal_required=False)):
                raise Damaged(f"the manifest above {address} has changed since it was stored. mtsweep run mends it.")
            if manifest.attempt == attempt:
                return Entry(kind, key, manifest, storage).folder
    if not is_url(str(address)):
        return Path(address)
    parent, _, name = str(address).rstrip("/").rpartition("/")
    storage = open_storage(parent)
    for file, size in storage.sizes(name).items():
        storage.fetch(f"{name}/{file}", size)
    return storage.folder / name
