"""Fetches a corpus from a URL, once: it is kept for every sweep of this user's."""

import logging
import re
import time
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from ...datasets.errors import InputError
from ..graph.digests import digest
from ..graph.job import REPORT_SECONDS
from ..store.locations import cache_folder

log = logging.getLogger(__name__)


def cached_path(url: str, sha256: str) -> Path:
    """The file keeps its name, which may tell its format. Another URL is another file, whatever its checksum says."""
    name = re.sub(r"[^\w.-]", "_", unquote(urlsplit(url).path.rpartition("/")[2]))[-80:].lstrip(".") or "corpus"
    return cache_folder() / f"{sha256[:32]}-{digest(url)[:8]}" / name


class _Progress:
    """What pooch asks of a progress bar."""

    def __init__(self, name: str) -> None:
        self.total, self._name, self._bytes = 0, name, 0
        self._next_report = time.monotonic() + REPORT_SECONDS

    def update(self, size: int) -> None:
        self._bytes += size
        if time.monotonic() > self._next_report:
            self._next_report = time.monotonic() + REPORT_SECONDS
            log.info("%s: %d of %s MB", self._name, self._bytes // 10**6, self.total // 10**6 or "unknown")

    def reset(self) -> None:
        self._bytes = 0

    def close(self) -> None:
        log.info("Downloaded %s", self._name)


def download(place: str, url: str, sha256: str) -> None:
    """Leaves no file unless its checksum is right."""
    import pooch

    path = cached_path(url, sha256)
    log.info("Downloading %s", url)
    pooch.get_logger().setLevel(logging.WARNING)
    downloader: Any = pooch.HTTPDownloader(_Progress(path.name), chunk_size=1 << 20)  # pyright: ignore[reportArgumentType]
    try:
        pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        raise InputError(f"{place}: cannot download {url}: {error}") from None
