"""Keeps MLflow up to date from one background thread, so that a slow or dead server never holds up a trial."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from ..graph.digests import digest
from ..reports.sweep import sweep_report
from ..results.results import Results
from ..results.table import Sweep
from ..store.locations import without_credentials
from ..store.store import Store
from .tracked_runs import tracked_runs

if TYPE_CHECKING:
    from .mlflow_view import MlflowView

_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
INTERRUPTED_SECONDS = 10

log = logging.getLogger(__name__)


def default_database(store: Store) -> Path:
    return store.out / "mlflow" / "mlflow.db"


def default_uri(store: Store) -> str:
    return f"sqlite:///{quote(str(default_database(store)))}"


def tracking_uri(sweep: Sweep) -> str:
    return sweep.plan.tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or default_uri(sweep.store)


def quiet_mlflow() -> None:
    """MLflow reports usage and downloads a model catalogue, unless it is told not to before it is imported."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)


def open_view(sweep: Sweep) -> MlflowView:
    quiet_mlflow()
    from .mlflow_view import MlflowView

    return MlflowView(sweep.plan, sweep.store, tracking_uri(sweep))


def _receipt(sweep: Sweep) -> str:
    """A digest of what the sweep's own database holds after an update, and of the state of its files."""
    results, database = Results(sweep), default_database(sweep.store)
    shown = [[run.identity, run.name, run.metrics, run.shared, run.tags] for run in tracked_runs(results)]
    files = [[str(path), path.stat().st_mtime_ns] for path in sorted(database.parent.glob(f"{database.name}*"))]
    return digest([shown, sweep.plan.spec, sweep_report(results, metrics=["all"]), files])


def _receipt_path(sweep: Sweep) -> Path | None:
    """A server's state cannot be known without asking it."""
    is_default = tracking_uri(sweep) == default_uri(sweep.store)
    return default_database(sweep.store).with_name("receipt") if is_default else None


@contextmanager
def tracking(latest: Callable[[], Sweep]) -> Iterator[Callable[[], None]]:
    """Yields the function that asks for an update to the `latest` sweep. The block's end waits for a last one."""
    changed, ending = threading.Event(), threading.Event()

    def keep_up() -> None:
        view, last, receipt = None, False, _receipt_path(latest())
        while not last:
            changed.wait()
            changed.clear()
            last = ending.is_set()
            sweep = latest()
            try:
                # Importing MLflow takes longer than all else in a run that has nothing to do.
                if last and not view and receipt and receipt.exists() and receipt.read_text() == _receipt(sweep):
                    return
                view = view or open_view(sweep)
                view.sync(sweep, running=not last)
                if last and receipt:
                    receipt.write_text(_receipt(sweep))
            except Exception as error:
                view = None
                if last:
                    cause = without_credentials(str(error))[:300]
                    log.warning("MLflow is not up to date; the next `run` or `ui` fills it in. The cause: %s", cause)

    thread = threading.Thread(target=keep_up, name="mlflow", daemon=True)

    def update() -> None:
        changed.set()
        if not thread.ident:
            thread.start()

    try:
        yield update
    except BaseException:
        if thread.ident:  # else nothing was sent, and bad input leaves MLflow as it was
            ending.set()
            update()
            thread.join(INTERRUPTED_SECONDS)
        raise
    ending.set()
    update()
    thread.join()
