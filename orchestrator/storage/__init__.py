"""Where a sweep's files lie: in a folder, or in object storage.

Both have a `folder` on this node. A step reads its inputs there after `fetch`, and writes its files there before
`send`. Names are relative to the sweep, with `/` between their parts.
"""

import json
import re
from contextlib import suppress
from pathlib import Path

from .bucket import Bucket
from .disk import Disk
from .integrity import check_unchanged
from .locations import is_url

Storage = Disk | Bucket


def open_storage(out: str | Path) -> Storage:
    return Bucket(str(out)) if is_url(str(out)) else Disk(Path(out).absolute())


def local_folder(address: str) -> Path:
    """The folder itself, or a copy of what lies at an s3:// address. A step's files are checked by its manifest."""
    parent, _, name = (address.rstrip("/") if is_url(address) else Path(address).resolve().as_posix()).rpartition("/")
    storage = open_storage(parent or "/")
    stored = {}
    if re.search("/store/[a-z]+/[0-9a-f]+$", parent):
        with suppress(ValueError):
            manifest = json.loads(storage.read("manifest.json") or "")
            stored = manifest["files"] if manifest["attempt"] == name else {}
    for file, size in storage.sizes(name).items() if stored or is_url(address) else ():
        path = storage.fetch(f"{name}/{file}", size)
        if file in stored:
            check_unchanged(path, stored[file]["sha256"], f"{parent}/{name}/{file}")
    return storage.folder / name if is_url(address) else Path(address)
