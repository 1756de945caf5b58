"""Checks that each node of a cluster has what the sweep needs."""

import socket
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ...datasets.bunsetsu.parsers import parser_version
from ...datasets.errors import InputError
from ..steps.japanese import Parse
from ..store.store import Store
from .environment import code_digest


def on_node(node_id: str) -> dict[str, Any]:
    """Options for light work on one node, even a head that offers no CPU."""
    return {"num_cpus": 0, "scheduling_strategy": NodeAffinitySchedulingStrategy(node_id, soft=False)}


def check_own_node() -> None:
    """A driver can outlive its node, and would then wait for ever."""
    node_id = ray.get_runtime_context().get_node_id()
    if not any(node["Alive"] for node in ray.nodes() if node["NodeID"] == node_id):
        raise OSError("Ray has died on this machine")


@dataclass(frozen=True)
class Expected:
    """What the driver sees."""

    code: str
    store: str

    @classmethod
    def of(cls, store: Store) -> Expected:
        return cls(code_digest(), store.id)


def _unseen(store: Store) -> InputError:
    return InputError(
        f"the node does not see the store at {store.storage.address}. Give --out a folder that every node "
        "mounts at the same path, or an s3:// address."
    )


def _check_this_node(expected: Expected, store: Store) -> None:
    if code_digest() != expected.code:
        raise InputError("the node has other code than the driver. Install the same mtsweep on every node.")
    if store.id != expected.store:
        raise _unseen(store)


def unfit(expected: Expected, store: Store) -> str | None:
    """What is wrong with this node, which may have joined since the run began."""
    try:
        _check_this_node(expected, store)
    except InputError as error:
        return f"{socket.gethostname()}: {error}"
    return None


def _examine(expected: Expected, address: str, parses: Sequence[Parse], answer: str) -> None:
    _check_this_node(expected, store := Store(address))
    for step in parses:
        if (found := parser_version(step.parser, step.knp)) != step.parser_version:
            raise InputError(f"the node has the parser {found}, and the driver {step.parser_version}.")
    store.write_json(answer, True)


def check_nodes(store: Store, parses: Sequence[Parse]) -> int:
    """Refuses a cluster in which some live node lacks the store, the code or a parser. Returns the number of nodes.

    Each node answers through the store, since a copy of the folder would look the same as a mount of it.
    """
    answers = f"store/answers/{uuid.uuid4().hex}"
    asked = {
        node["NodeID"]: (
            node["NodeManagerAddress"],
            ray.remote(_examine)
            .options(**on_node(node["NodeID"]))
            .remote(Expected.of(store), store.storage.address, parses, f"{answers}/{node['NodeID']}"),
        )
        for node in ray.nodes()
        if node["Alive"] and node["Resources"].get("CPU")
    }
    problems = []
    for node_id, (address, result) in asked.items():
        try:
            ray.get(result)
            if not store.read_json(f"{answers}/{node_id}"):
                problems.append(f"{address}: {_unseen(store)}")
        except RayTaskError as error:
            problems.append(f"{address}: {error.cause or str(error).splitlines()[-1]}")
        except RayError:
            continue  # it has just left the cluster
    store.storage.remove("store/answers")
    if problems:
        raise InputError("\n".join(problems))
    return len(asked)
