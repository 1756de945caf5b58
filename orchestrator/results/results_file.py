"""results.json, which shows the table that ran last. A file of that name that is not ours is left alone."""

import json
from hashlib import sha256

from ...datasets.errors import InputError
from ..store.store import Store
from .records import record
from .results import Results
from .table import Sweep

NAME = "results.json"


def _digest_if_ours(store: Store) -> list[str] | None:
    """Empty if there is no such file."""
    if (content := store.storage.read(NAME)) is None:
        return []
    digest = sha256(content).hexdigest()
    return [digest] if digest in store.header().get("results", ()) else None


def check_results_file(store: Store) -> None:
    if _digest_if_ours(store) is None:
        raise InputError(
            f"{store.storage.address}/{NAME} is not as mtsweep wrote it, and would be overwritten. "
            "Move it, or use another folder."
        )


def write_results(store: Store, sweep: Sweep | None) -> None:
    """The header vouches for the old content and the new, so that it is right wherever a run is killed."""
    if (before := _digest_if_ours(store)) is None:
        return
    if not sweep:
        return store.storage.remove(NAME)
    rows = list(map(record, Results(sweep).rows))
    content = json.dumps(rows, indent=1, ensure_ascii=False, allow_nan=False).encode() + b"\n"
    if (digest := sha256(content).hexdigest()) not in before:
        store.update_header(results=[*before, digest])
        store.storage.write(NAME, content)
