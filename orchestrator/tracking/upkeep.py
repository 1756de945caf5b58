"""Keeps MLflow up to date from one background thread, so that a slow or dead server never holds up a trial."""

import logging
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from ..evidence.results import Results
from ..plan import Plan, digest
from ..reports.sweep import sweep_report
from ..state import State
from ..store import Store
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


def tracking_uri(state: State) -> str:
    return state.plan.tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or default_uri(state.store)


def without_credentials(text: str) -> str:
    """Takes from each address all that comes before its last `@`, and its query."""
    return re.sub(r"(?<=://)(?:\S*@)?([^\s?]*)(?:\?\S*)?", r"\1", text)


def quiet_mlflow() -> None:
    """MLflow reports usage and downloads a model catalogue, unless it is told not to before it is imported."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)


def open_view(state: State) -> MlflowView:
    quiet_mlflow()
    from .mlflow_view import MlflowView

    return MlflowView(state, tracking_uri(state))


def _receipt(state: State) -> str:
    """A digest of what the sweep's own database holds after an update, and of the state of its files."""
    results, database = Results(state.snapshot()), default_database(state.store)
    shown = [[run.identity, run.name, run.metrics, run.shared, run.tags] for run in tracked_runs(results)]
    files = [[str(path), path.stat().st_mtime_ns] for path in sorted(database.parent.glob(f"{database.name}*"))]
    return digest([shown, state.plan.spec, sweep_report(results), files])


def _receipt_path(state: State) -> Path | None:
    """A server's state cannot be known without asking it."""
    own = tracking_uri(state) == default_uri(state.store)
    return default_database(state.store).with_name("receipt") if own else None


@contextmanager
def tracking(plan: Plan, store: Store) -> Iterator[Callable[[], None]]:
    """Yields the function that asks for an update. Leaving the block normally waits for a last one."""
    changed, ending = threading.Event(), threading.Event()

    def keep_up() -> None:
        state = State(plan, store)
        view, last, receipt = None, False, _receipt_path(state)
        while not last:
            changed.wait()
            changed.clear()
            last = ending.is_set()
            try:
                # Importing MLflow takes longer than all else in a run that has nothing to do.
                if last and not view and receipt and receipt.exists() and receipt.read_text() == _receipt(state):
                    return
                view = view or open_view(state)
                view.sync(running=not last)
                if last and receipt:
                    receipt.write_text(_receipt(state))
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
