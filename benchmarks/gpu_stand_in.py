"""Lets the two CUDA paths run on a CPU, for tests and rehearsals.

FlashAttention's two kernels are replaced by plain attention, and a graph by its work. `varlen_attn`, its autograd
and torch's tracing are the real ones. What a GPU's kernels compute, and how fast, this cannot show.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import pairwise
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor

from mtsweep.models import device, fast, fast_check, gradients, loss, packing, recording, search


def _weights(queries: Tensor, keys: Tensor, bounds: tuple[Any, ...], causal: bool) -> Tensor:
    """[heads, queries, keys]. Refuses what the real kernels would refuse or misread."""
    for x, offsets, longest in zip((queries, keys), bounds[:2], bounds[2:], strict=True):
        assert x.dtype == torch.bfloat16 and x.is_contiguous() and x.shape[2] % 8 == 0
        assert offsets.dtype == torch.int32 and offsets[0] == 0 and offsets[-1] == len(x)
        assert 0 <= offsets.diff().min() <= offsets.diff().max() <= longest
    assert (bounds[0].diff() == 0).equal(bounds[1].diff() == 0)
    seen = torch.zeros(len(queries), len(keys), dtype=torch.bool)
    for rows, columns in zip(pairwise(bounds[0].tolist()), pairwise(bounds[1].tolist()), strict=True):
        seen[slice(*rows), slice(*columns)] = True
    scores = _by_head(queries) @ _by_head(keys).mT * queries.shape[2] ** -0.5
    return scores.where(seen.tril() if causal else seen, -torch.inf).softmax(2)


def _by_head(x: Tensor) -> Tensor:
    return x.double().transpose(0, 1)  # which autocast leaves alone


def _by_token(x: Tensor) -> Tensor:
    return x.transpose(0, 1).contiguous().bfloat16()


def _forward(queries: Tensor, keys: Tensor, values: Tensor, *rest: Any, **_: Any) -> tuple[Tensor, ...]:
    heads = _by_token(_weights(queries, keys, rest[:4], causal=rest[5]) @ _by_head(values))
    return heads, torch.zeros(queries.shape[1], len(queries)), torch.empty(0), torch.empty(0), torch.empty(0)


def _backward(gradient: Tensor, queries: Tensor, keys: Tensor, values: Tensor, *rest: Any, **_: Any) -> Any:
    weights = _weights(queries, keys, rest[2:6], causal=rest[7])
    gradient, queries, keys, values = map(_by_head, (gradient, queries, keys, values))
    to_weights = gradient @ values.mT
    to_scores = weights * (to_weights - (weights * to_weights).sum(2, keepdim=True)) * queries.shape[2] ** -0.5
    return tuple(map(_by_token, (to_scores @ keys, to_scores.mT @ queries, weights.mT @ gradient)))


@cache
def _kernels() -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")
    library.impl("_flash_attention_forward", _forward, "CPU")
    library.impl("_flash_attention_backward", _backward, "CPU")
    return library


@contextmanager
def gpu_branches_on_cpu() -> Iterator[None]:
    """The plain path lays out and attends as it does on a GPU, and the peer runs under autocast."""
    with (
        patch.object(Tensor, "is_cpu", property(lambda _: False)),
        patch.object(device, "has_bfloat16", return_value=True),
        patch.object(packing, "usual_rows", lambda rows, *_: rows),
        patch.object(loss, "usual_rows", lambda rows, *_: rows),
    ):
        yield


@contextmanager
def fast_path_on_cpu(backend: str | Callable[..., Any] | None = None) -> Iterator[None]:
    """`backend` is that of `torch.compile`. Without one, nothing is compiled."""
    _kernels()
    fast._compiled.cache_clear()
    with (
        patch.object(gradients, "_is_gpu", return_value=True),
        patch.object(fast_check, "has_bfloat16", return_value=True),
        patch.dict(fast_check._verdicts, clear=True),
        patch.object(recording.Recorder, "__call__", lambda _, work: work() or work),
        patch.object(search, "has_bfloat16", return_value=True),
        patch.object(torch, "compile", partial(torch.compile, backend=backend) if backend else lambda f, **_: f),
    ):
        try:
            yield
        finally:
            fast._compiled.cache_clear()
