"""Serves MLflow's pages for a sweep, on loopback."""

import logging
import os
import socket
import sys

from ...datasets.errors import InputError
from ..results.table import Sweep
from ..store.locations import without_credentials
from .upkeep import open_view, tracking_uri

log = logging.getLogger(__name__)


def serve(sweep: Sweep, port: int) -> None:
    """Becomes MLflow's server. A sweep that is tracked on another server has its address printed instead."""
    uri = tracking_uri(sweep)
    try:
        view = open_view(sweep)
        if not sweep.store.is_being_written():
            with sweep.store.writing():
                view.sync(sweep, running=False)
    except Exception as error:
        raise InputError(without_credentials(f"cannot reach MLflow at {uri}: {error}")[:500]) from None
    if uri.startswith(("http://", "https://")):
        print(f"{without_credentials(uri).rstrip('/')}/{view.page}")
        return
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on port {port} ({error}). Choose another with --port.") from None
    print(f"http://127.0.0.1:{port}/{view.page}", flush=True)
    log.info("MLflow is starting. Ctrl-C stops it.")
    os.chdir(sweep.store.out)
    variables = {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    variables["PYTHONWARNINGS"] = "ignore"  # about MLflow's own dependencies
    options = [
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--workers",
        "1",
        "--uvicorn-opts",
        "--log-level warning",
    ]
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", "server", *options], os.environ | variables)
