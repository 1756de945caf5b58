"""What a cluster can give a trial, now or once an autoscaler has added nodes."""

import logging
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ...datasets.errors import InputError
from ..spec.file import parse_yaml
from ..spec.settings import ResourceSettings

_SHARES = (1 / 8, 1 / 4, 1 / 2)
"""Of a card. A worker is reused only by a trial that asks for the same."""

log = logging.getLogger(__name__)


class NodeType(NamedTuple):
    cpus: float
    gpus: float
    nodes: int = 1
    gpu_problem: str | None = None
    """Which node this is, and why torch cannot use the GPUs that Ray reports on it."""


_seen: dict[str, NodeType] = {}
"""By node id. Ray forgets what a dead node had."""


@dataclass(frozen=True)
class Capacity:
    live: list[NodeType]
    declared: list[NodeType] = field(default_factory=list)
    unknown: int = 0
    """Nodes that may yet join, of which nobody has said what they have."""

    @classmethod
    def of(cls, live: list[NodeType], config: dict[str, Any], lost: Sequence[NodeType] = ()) -> Capacity:
        """`config` is a cluster file. That of the `local` provider lists machines, but not their resources.

        Such a machine that was seen and then `lost` is expected back as it was.
        """
        declared = []
        for name, kind in config.get("available_node_types", {}).items():
            offer, nodes = kind.get("resources", {}), kind.get("max_workers", config.get("max_workers", 0))
            if name == config["head_node_type"]:
                nodes += 1
            declared.append(NodeType(offer.get("CPU", 0), offer.get("GPU", 0), nodes))
        if any(kind.cpus for kind in declared):
            return cls(live, declared)
        absent = max(0, sum(kind.nodes for kind in declared) - len(live))
        expected_back = lost[:absent]
        return cls([*live, *expected_back], [], absent - len(expected_back))

    def request(self, wanted: ResourceSettings, memory: float = math.inf) -> tuple[dict[str, float], int]:
        """What a trial with so much GPU `memory` asks of Ray, and how many such could run at once.

        Refuses what no node could ever give.
        """
        possible = [kind for kind in (*self.live, *self.declared) if kind.nodes]
        gpus = self._gpus(wanted)
        if wanted.gpu_memory and gpus == 1:
            gpus = next((share for share in _SHARES if memory <= share * wanted.gpu_memory * 1e9), 1.0)

        def trials_on(kind: NodeType) -> int:
            return int(min(kind.cpus // wanted.cpus, kind.gpus * int(1 / gpus) if gpus else kind.cpus)) * kind.nodes

        at_once = max(sum(map(trials_on, self.live)) + self.unknown, sum(map(trials_on, self.declared)))
        if not at_once:
            offers = "; ".join(dict.fromkeys(f"{kind.cpus:g} CPUs and {kind.gpus:g} GPUs" for kind in possible))
            asked = f"{wanted.cpus} CPUs and {gpus:g} GPUs"
            raise InputError(f"resources: a trial asks for {asked}, but Ray's nodes have {offers}.")
        return {"CPU": wanted.cpus, "GPU": gpus}, at_once

    @property
    def gpu_problems(self) -> str:
        return "; ".join(kind.gpu_problem for kind in self.live if kind.gpu_problem)

    def _gpus(self, wanted: ResourceSettings) -> float:
        gpus = wanted.gpus
        if gpus is None:
            gpus = float(
                any(kind.gpus and kind.nodes and not kind.gpu_problem for kind in (*self.live, *self.declared))
            )
            if self.unknown and not gpus:
                raise InputError(
                    "resources.gpus: set it to 1 or 0, since nodes that have not joined yet may have GPUs. "
                    "`mtsweep doctor --address auto` says which they are."
                )
        if gpus and self.gpu_problems:  # Ray would place trials on those cards too
            raise InputError(
                f"resources.gpus: Ray reports a GPU that torch cannot use ({self.gpu_problems}). Set it to 0 to train "
                "on the CPU. On a cluster, you can instead start Ray on that node with --num-gpus=0."
            )
        return gpus

    def check(self, wanted: ResourceSettings) -> None:
        whole = replace(wanted, gpus=wanted.gpus and 1) if wanted.pretraining_workers > 1 else wanted
        if (room := self.request(whole)[1]) < wanted.pretraining_workers:
            raise InputError(f"resources.pretraining_workers: Ray's nodes have room for {room}.")
        if self.gpu_problems and wanted.gpus is None:
            log.warning("Training on the CPU: Ray reports a GPU that torch cannot use (%s).", self.gpu_problems)


def cluster_file() -> dict[str, Any]:
    """The copy that `ray up` leaves on the head. Empty on any other machine."""
    path = Path.home() / "ray_bootstrap_config.yaml"
    return parse_yaml(path.read_bytes(), str(path)) if path.is_file() else {}


def _live_and_lost() -> tuple[list[NodeType], list[NodeType]]:
    import ray

    from .gpus import problems

    nodes = ray.nodes()
    live = {node["NodeID"]: node for node in nodes if node["Alive"]}
    unusable = problems([node_id for node_id, node in live.items() if {"CPU", "GPU"} <= node["Resources"].keys()])
    for node_id, node in live.items():
        kind = NodeType(node["Resources"].get("CPU", 0), node["Resources"].get("GPU", 0))
        if problem := unusable.get(node_id):
            kind = kind._replace(gpu_problem=f"on {node['NodeManagerHostname']}, {problem}")
        _seen[node_id] = kind
    lost = [_seen[node["NodeID"]] for node in nodes if not node["Alive"] and node["NodeID"] in _seen]
    return [_seen[node_id] for node_id in live], lost


def capacity(joined: bool) -> Capacity:
    """Of the Ray that this process is connected to."""
    live, lost = _live_and_lost()
    if joined and (config := cluster_file()):
        return Capacity.of(live, config, lost)
    # On Kubernetes the node types are the operator's, and cannot be seen from here.
    return Capacity(live, unknown=int(joined and "KUBERNETES_SERVICE_HOST" in os.environ))
