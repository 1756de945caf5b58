"""`mtsweep doctor`: tries each thing that a run needs."""

import os
import shutil
import sqlite3
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...datasets.bunsetsu.parsers import parser_version, shared_parser
from ...datasets.errors import InputError
from ...datasets.settings import DataSettings
from ..planning.planner import plan_sweep
from ..running.capacity import capacity
from ..running.cluster import ray_session
from ..spec.file import check_spec, read_spec, with_changes
from ..spec.settings import Spec
from ..steps.japanese import Parse
from ..store.locations import is_url, without_credentials
from ..store.store import Store
from ..tracking.upkeep import quiet_mlflow


class Finding(NamedTuple):
    verdict: str
    """`ok`, `FAILED`, or `absent` for what this sweep can do without."""
    subject: str
    detail: str


def _try(subject: str, check: Callable[[], str], needed: bool = True) -> Finding:
    try:
        return Finding("ok", subject, check())
    except Exception as error:
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return Finding("FAILED" if needed else "absent", subject, without_credentials(" ".join(cause.split()))[:600])


def _gpu() -> str:
    import torch

    from ...models.device import cuda_problem

    if problem := cuda_problem():
        raise InputError(f"{problem}.")
    return f"{torch.cuda.device_count()} x {torch.cuda.get_device_name()}, torch {torch.__version__}"


def _parser(name: str, data: DataSettings) -> str:
    version = parser_version(name, data.knp)
    if not shared_parser(name, data.knp).parse(["私は本を買った。"], True)[0]:
        raise InputError(f"{version} cannot parse a plain sentence.")
    return version


@contextmanager
def _trial_store(out: str) -> Iterator[Store]:
    """A store of our own, on the same file system or bucket as `out`, which is left as it is."""
    Store(out)  # refuses a newer format
    near = (
        out.rstrip("/")
        if is_url(out)
        else next(path for path in (Path(out), *Path(out).absolute().parents) if path.exists())
    )
    parent, name = Store(near), f".doctor-{uuid.uuid4().hex[:8]}"
    store = Store(f"{parent.storage.address}/{name}")
    try:
        with store.writing():
            yield store
    finally:
        with suppress(OSError):
            parent.storage.remove(name)
        shutil.rmtree(store.out, ignore_errors=True)


def _storage(out: str) -> str:
    with _trial_store(out) as store:
        if not store.id:
            raise InputError(f"what is written near {out} cannot be read back.")
        return f"{out} can be written and locked; {shutil.disk_usage(store.out).free / 1e9:,.0f} GB free on this node"


def _ray(spec: Spec, parses: list[Parse], out: str, address: str | None) -> str:
    with _trial_store(out) as store, ray_session(address, None):
        from ..running.nodes import check_nodes

        request, at_once = capacity(bool(address)).request(spec.resources)
        nodes = check_nodes(store, parses)
    each = f"{request['CPU']} CPUs and {request['GPU']:g} GPUs"
    return f"nodes checked: {nodes}; trials at once: up to {at_once}, with {each} each"


def _workers(address: str) -> str:
    with ray_session(address, None):
        from ..running.roll_call import roll_call

        return roll_call()


def _mlflow(spec: Spec) -> str:
    quiet_mlflow()
    import mlflow

    with tempfile.TemporaryDirectory() as folder:
        uri = spec.tracking.uri or os.environ.get("MLFLOW_TRACKING_URI")
        mlflow.MlflowClient(uri or f"sqlite:///{folder}/mlflow.db").search_experiments(max_results=1)
    return f"{mlflow.__version__}, with {without_credentials(uri) if uri else f'SQLite {sqlite3.sqlite_version}'}"


def examine(path: str | None, out: str, changes: Mapping[str, Any], address: str | None) -> Iterator[Finding]:
    bare = {"name": "doctor", "sweep": {}, "data": {}}
    spec = check_spec(read_spec(Path(path), changes) if path else with_changes(bare, changes))
    parses: list[Parse] = []

    def plan() -> str:
        planned = plan_sweep(str(path), out, changes)
        parses.extend(planned.graph.all(Parse))
        return f"{len(planned.plan.cells)} cells; the files of {len(planned.plan.corpora)} corpora start as they should"

    if path:
        yield _try("spec", plan)
    yield _try("GPU", _gpu, needed=bool(spec.resources.gpus) and not address)
    yield _try("parser", lambda: _parser("builtin", spec.data))
    yield _try("KNP", lambda: _parser("knp", spec.data), needed=spec.data.parser == "knp")
    yield _try("storage", lambda: _storage(out))
    yield _try("Ray", lambda: _ray(spec, parses, out, address))
    if address:
        yield _try("workers", lambda: _workers(address))
    yield _try("MLflow", lambda: _mlflow(spec))
