"""Compares the workers that the cluster file lists with those that have joined."""

import socket
from contextlib import suppress
from pathlib import Path

import ray
from ray._private.worker import global_worker

from ...datasets.errors import InputError
from .capacity import cluster_file


def _has_joined(name: str, addresses: set[str]) -> bool:
    with suppress(OSError):  # a name that does not resolve
        return socket.gethostbyname(name) in addresses
    return False


def _logs() -> Path:
    assert global_worker.node
    return Path(global_worker.node.get_logs_dir_path())


def roll_call() -> str:
    """Of the Ray that this process has joined. `InputError` if it has fewer workers than the file asks for."""
    live = [node for node in ray.nodes() if node["Alive"]]
    config, workers = cluster_file(), len(live) - 1
    expected = sum(kind.get("min_workers", 0) for kind in config.get("available_node_types", {}).values())
    if workers >= expected:
        return f"{workers} joined"
    addresses = {node["NodeManagerAddress"] for node in live}
    absent = [name for name in config["provider"].get("worker_ips", []) if not _has_joined(name, addresses)]
    names = f" Not joined: {', '.join(absent)}." if absent else ""
    raise InputError(
        f"{workers} of {expected} joined.{names} The head logs their set-up in {_logs()}/monitor.*. "
        "A worker may still be installing. One whose set-up has failed is tried again only after another `ray up`."
    )
