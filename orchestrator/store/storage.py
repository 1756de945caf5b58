"""Where a sweep's files lie: in a folder, or in object storage.

Both have a `folder` on this node. A step reads its inputs there after `fetch`, and writes its files there before
`send`. Names are relative to the sweep, with `/` between their parts.
"""

from pathlib import Path

from .bucket import Bucket
from .disk import Disk
from .locations import is_url

Storage = Disk | Bucket


def open_storage(out: str | Path) -> Storage:
    return Bucket(str(out)) if is_url(str(out)) else Disk(Path(out).absolute())
