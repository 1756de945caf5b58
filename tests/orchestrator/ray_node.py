"""Runs one Ray node on loopback, as `ray.cluster_utils` does: `ray_node.py head FOLDER` or `ray_node.py ADDRESS`.

The head offers no CPU, and any other node one. It prints the cluster's address once it is up.
"""

import signal
import sys

from ray._private.node import Node
from ray._private.parameter import RayParams

head = sys.argv[1] == "head"
role = {"temp_dir": sys.argv[2]} if head else {"gcs_address": sys.argv[1], "include_log_monitor": False}
ports = {"node_manager_port": 0, "min_worker_port": 0, "max_worker_port": 0, "dashboard_agent_listen_port": None}
size = {"num_cpus": int(not head), "num_gpus": 0, "object_store_memory": 80_000_000}
node = Node(RayParams(include_dashboard=False, no_monitor=True, **role, **ports, **size), head=head)
print(node.gcs_address, flush=True)
signal.pause()
