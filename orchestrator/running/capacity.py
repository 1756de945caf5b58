"""What a cluster can give a trial, now or once an autoscaler has added nodes."""

import math
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ...datasets.errors import InputError
from ..spec import ResourceSettings
from ..spec_file import parse_yaml

_SHARES = (1 / 8, 1 / 4, 1 / 2)
"""Of a card. A worker is reused only by a trial that asks for the same."""


class NodeType(NamedTuple):
    cpus: float
    gpus: float
    nodes: int = 1


@dataclass(frozen=True)
class Capacity:
    live: list[NodeType]
    declared: list[NodeType] = field(default_factory=list)
    unknown: int = 0
    """Nodes that may yet join, of which nobody has said what they have."""

    @classmethod
    def of(cls, live: list[NodeType], config: dict[str, Any]) -> Capacity:
        """`config` is a cluster file. That of the `local` provider lists machines, but not their resources."""
        declared = []
        for name, kind in config.get("available_node_types", {}).items():
            own, nodes = kind.get("resources", {}), kind.get("max_workers", config.get("max_workers", 0))
            declared.append(NodeType(own.get("CPU", 0), own.get("GPU", 0), nodes + (name == config["head_node_type"])))
        if any(kind.cpus for kind in declared):
            return cls(live, declared)
        return cls(live, [], max(0, sum(kind.nodes for kind in declared) - len(live)))

    def request(self, wanted: ResourceSettings, memory: float = math.inf) -> tuple[dict[str, float], int]:
        """What a trial with so much GPU `memory` asks of Ray, and how many such could run at once.

        Refuses what no node could ever give.
        """
        possible = [kind for kind in (*self.live, *self.declared) if kind.nodes]
        gpus = float(any(kind.gpus for kind in possible)) if wanted.gpus is None else wanted.gpus
        if self.unknown and wanted.gpus is None and not gpus:
            raise InputError("resources.gpus: set it to 1 or 0, since nodes that have not joined yet may have GPUs.")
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

    def check(self, wanted: ResourceSettings) -> None:
        whole = replace(wanted, gpus=wanted.gpus and 1) if wanted.pretraining_workers > 1 else wanted
        if (room := self.request(whole)[1]) < wanted.pretraining_workers:
            raise InputError(f"resources.pretraining_workers: Ray's nodes have room for {room}.")


def capacity(joined: bool) -> Capacity:
    """Of the Ray that this process is connected to. `ray up` leaves a copy of the cluster file on the head."""
    import ray

    resources = (node["Resources"] for node in ray.nodes() if node["Alive"])
    live = [NodeType(own.get("CPU", 0), own.get("GPU", 0)) for own in resources]
    if joined and (path := Path.home() / "ray_bootstrap_config.yaml").is_file():
        return Capacity.of(live, parse_yaml(path.read_bytes(), str(path)))
    # On Kubernetes the node types are the operator's, and cannot be seen from here.
    return Capacity(live, unknown=int(joined and "KUBERNETES_SERVICE_HOST" in os.environ))
