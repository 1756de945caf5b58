"""Records work as CUDA graphs. A graph launches all its kernels at once, on the same tensors each time."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch


@cache
def _stream(device: torch.device) -> Any:
    """One for the process, since cuBLAS keeps a workspace for each stream."""
    return torch.cuda.Stream(device)


class Recorder:
    """Its graphs share their memory, so each must write its results into tensors that were there before."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._pool = device, None

    def __call__(self, work: Callable[[], None]) -> Callable[[], None]:
        """Does `work` once, since nothing can be compiled or tuned in a recording. Returns what does it again."""
        graph, stream = torch.cuda.CUDAGraph(), _stream(self._device)
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            work()
            torch.cuda.empty_cache()  # or the activations would take their memory twice
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                work()
            finally:
                graph.capture_end()
        torch.cuda.current_stream().wait_stream(stream)
        self._pool = graph.pool()
        return graph.replay
