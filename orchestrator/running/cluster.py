"""Joins a Ray cluster, or starts a private one.

A stock `ray.init()` listens on the machine's outside address, and asks cloud metadata addresses where it runs even
with usage statistics off. It skips those calls if it finds `~/ray_bootstrap_config.yaml`, so our own Ray starts with
a private HOME that has one. Import Ray only inside `ray_session`: it reads some of these settings on import.
"""

import gc
import logging
import os
import secrets
import signal
import site
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path

from ...datasets.errors import InputError
from .watchdog import watched

_TOKEN = secrets.token_hex(32)  # one for the process, since Ray keeps the first token that it reads
_DRIVER = {"RAY_USAGE_STATS_ENABLED": "0"}
WORKER_VARIABLES = {
    # glibc would hand each large tensor's memory back to the kernel, and fault it in again on the next step.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": "4000000000",
}
_ON_LOOPBACK = dict.fromkeys(("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"), "lo0" if sys.platform == "darwin" else "lo")
_OBJECT_STORE_BYTES = 200 * 2**20  # text and models pass through the store on disk


@contextmanager
def variables_set(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def private_ray_environment(home: Path) -> dict[str, str]:
    """Prepares `home`, and returns the variables under which a Ray head stays on this machine."""
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    return _DRIVER | {
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),  # `pip install --user` put packages under the real HOME
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # binds to loopback, on Linux too
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": _TOKEN,
    }


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    handler, pressed = signal.getsignal(signal.SIGINT), []
    if handler is None or not _on_main_thread():
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if pressed:
            signal.raise_signal(signal.SIGINT)


def _shut_down() -> None:
    """Ray ends the process if another thread, such as MLflow's, collects one of its objects while it shuts down."""
    import ray

    collecting = gc.isenabled()
    gc.disable()
    try:
        with _ctrl_c_deferred():
            ray.shutdown(wait_for_processes=True)
    finally:
        if collecting:
            gc.enable()


def _cause(error: Exception) -> str:
    return " ".join(str(error).split())[:400].removesuffix(".") or type(error).__name__


def _join(address: str) -> None:
    import ray

    try:
        ray.init(
            address, runtime_env={"env_vars": WORKER_VARIABLES}, logging_level=logging.CRITICAL, log_to_driver=False
        )
    except Exception as error:  # Ray raises many kinds, plain `Exception` among them
        raise InputError(f"cannot join Ray at {address}: {_cause(error)}.") from None


def _start(scratch: Path, cpus: int | None, home: str) -> None:
    import ray
    from ray._private import ray_constants

    ray_constants.ENABLE_RAY_CLUSTER = False  # in case the caller had imported Ray already
    try:
        with _ctrl_c_deferred():  # `shutdown` cannot stop a Ray that is half started
            ray.init(
                "local",
                num_cpus=cpus,
                include_dashboard=False,
                object_store_memory=_OBJECT_STORE_BYTES,
                runtime_env={"env_vars": WORKER_VARIABLES | _ON_LOOPBACK | {"HOME": home}},
                _temp_dir=str(scratch),
                logging_level=logging.CRITICAL,  # it would log the traceback of what it then raises
                log_to_driver=False,
            )
    except Exception as error:
        raise OSError(
            f"Ray did not start: {_cause(error)}. The machine may be too busy, or short of memory or of space "
            f"in {scratch.parent}"
        ) from error


@contextmanager
def ray_session(address: str | None, cpus: int | None) -> Iterator[Path]:
    """Yields a scratch folder. Whatever ends the block or the process, a Ray started here is stopped and removed."""
    if cpus is not None and (cpus < 1 or address):
        raise InputError("--cpus takes a number from 1 up, and does not go with --address.")
    with ExitStack() as stack:
        # Ray's sockets lie under this folder, and a socket's path is limited to about 100 bytes.
        folder = tempfile.TemporaryDirectory(
            prefix="mtsweep-", dir=os.environ.get("RAY_TMPDIR", "/tmp"), ignore_cleanup_errors=True
        )
        scratch, home = Path(stack.enter_context(folder)), str(Path.home())
        stack.enter_context(variables_set(_DRIVER if address else private_ray_environment(scratch)))
        stack.enter_context(redirect_stdout(sys.stderr))  # Ray prints its warnings, and stdout is for results
        import ray

        if ray.is_initialized():
            raise InputError("this process is already connected to Ray. Call ray.shutdown() first.")
        marks = {} if address else stack.enter_context(watched(scratch))
        stack.callback(_shut_down)
        on_sigterm = signal.getsignal(signal.SIGTERM)
        if address:
            _join(address)
        else:
            with variables_set(marks):  # not for longer, or the caller's own children would be taken for Ray's
                _start(scratch, cpus, home)
            os.environ["HOME"] = home
        logging.getLogger("ray").setLevel(logging.ERROR)
        if on_sigterm is not None and _on_main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own would exit without our clean-up
        yield scratch
