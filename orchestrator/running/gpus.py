"""Whether torch can use the GPUs that Ray reports. Ray counts any card that it finds, Apple's included."""

from functools import cache

import ray
from ray.exceptions import RayError

from .nodes import on_node

_answers: dict[str, str | None] = {}
"""By node id, which no other node ever has."""


@cache
def problem_here() -> str | None:
    from ...models.device import cuda_problem

    return cuda_problem()


# It sees every card though it asks for none. Its process then ends, and so holds none of their memory.
@ray.remote(max_calls=1, runtime_env={"env_vars": {"RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}})
def _ask() -> str | None:
    return problem_here()


def problems(node_ids: list[str]) -> dict[str, str]:
    """Why torch cannot use the GPUs of some of these nodes."""
    asked = {node: _ask.options(**on_node(node)).remote() for node in node_ids if node not in _answers}
    for node, answer in asked.items():
        try:
            _answers[node] = ray.get(answer)
        except RayError:
            continue  # it has left, or lacks mtsweep, which `check_nodes` reports
    return {node: problem for node in node_ids if (problem := _answers.get(node))}
