"""Joins a Ray cluster, or starts a private one.

A stock `ray.init()` listens on the machine's outside address, and asks cloud metadata addresses where it runs even
with usage statistics off. It skips those calls if it finds `~/ray_bootstrap_config.yaml`, so our own Ray starts with
a private HOME that has one. Import Ray only inside `ray_session`: it reads some of these settings on import.
"""

import logging
import os
import secrets
import signal
import site
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path

from ...datasets.errors import InputError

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


def _shut_down(scratch: Path) -> None:
    """Agents that are still starting outlive `ray.shutdown`. Ours descend from a process that names `scratch`."""
    import psutil
    import ray

    with _ctrl_c_deferred():
        ours = []
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if any(str(scratch) in word for word in child.cmdline()):
                    ours += [child, *child.children(recursive=True)]
        ray.shutdown(wait_for_processes=True)
        for process in ours:
            with suppress(psutil.Error):
                process.kill()


@contextmanager
def ray_session(address: str | None, cpus: int | None) -> Iterator[Path]:
    """Yields a scratch folder. Whatever ends the block, a Ray started here is stopped and its files removed."""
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
        from ray._private import ray_constants
        from ray.exceptions import AuthenticationError

        if ray.is_initialized():
            raise InputError("this process is already connected to Ray. Call ray.shutdown() first.")
        stack.callback(_shut_down, scratch)
        on_sigterm = signal.getsignal(signal.SIGTERM)
        quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
        if address:
            try:
                ray.init(address, runtime_env={"env_vars": WORKER_VARIABLES}, **quiet)
            except (ConnectionError, ValueError, AuthenticationError) as error:
                raise InputError(f"cannot join Ray at {address}: {error}") from None
        else:
            ray_constants.ENABLE_RAY_CLUSTER = False  # in case the caller had imported Ray already
            with _ctrl_c_deferred():  # `shutdown` cannot stop a Ray that is half started
                ray.init(
                    "local",
                    num_cpus=cpus,
                    include_dashboard=False,
                    object_store_memory=_OBJECT_STORE_BYTES,
                    runtime_env={"env_vars": WORKER_VARIABLES | _ON_LOOPBACK | {"HOME": home}},
                    _temp_dir=str(scratch),
                    **quiet,
                )
            os.environ["HOME"] = home
        if on_sigterm is not None and _on_main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own would exit without our clean-up
        yield scratch
