"""Names of places that are not in a sweep's folder."""

import os
import re
from pathlib import Path

from platformdirs import user_cache_path


def is_url(name: str) -> bool:
    return bool(re.match(r"[a-zA-Z][a-zA-Z0-9+.-]*://", name))


def without_credentials(text: str) -> str:
    """Takes from each address all that comes before its last `@`, and its query."""
    return re.sub(r"(?<=://)(?:\S*@)?([^\s?]*)(?:\?\S*)?", r"\1", text)


def cache_folder() -> Path:
    """For this node's copies of downloads and of object storage."""
    return Path(os.environ.get("MTSWEEP_CACHE") or user_cache_path("mtsweep")).absolute()
