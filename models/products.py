"""Matrix products, which are most of a step on a CPU.

torch gives them to MKL, which keeps its best kernels for Intel's processors. On one core of AMD's, numpy's OpenBLAS
is up to twice as fast, on the same memory and in the same float32. With more threads the two libraries' pools would
spin against each other, so torch keeps those.
"""

import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

OLDEST_OPENBLAS = (0, 3, 28)
"""Earlier releases are not trusted with recent processors."""


@cache
def _numpy_is_faster() -> bool:
    built: Any = np.show_config("dicts")
    blas, processor = built["Build Dependencies"]["blas"], Path("/proc/cpuinfo")
    if "openblas" not in blas["name"] or tuple(map(int, re.findall(r"\d+", blas["version"]))) < OLDEST_OPENBLAS:
        return False
    return torch.backends.mkl.is_available() and processor.exists() and "AuthenticAMD" in processor.read_text()


def _goes_to_numpy(a: Tensor) -> bool:
    if not a.is_cpu or torch.compiler.is_compiling() or torch.is_autocast_enabled("cpu"):
        return False
    return a.dtype == torch.float32 and torch.get_num_threads() == 1 and _numpy_is_faster()


@np.errstate(all="ignore")  # as torch does; the training loop looks for what is not finite
def _multiply(a: Tensor, b: Tensor) -> Tensor:
    result = a.new_empty(*a.shape[:-1], b.shape[-1])
    np.matmul(a.numpy(force=True), b.numpy(force=True), out=result.numpy())
    return result


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor) -> Tensor:
        ctx.save_for_backward(a, b)
        return _multiply(a, b)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        (a, b), (gradient,) = ctx.saved_tensors, gradients
        transposed = b.stride(-2) == 1  # a gradient that is laid out as its tensor is needs no copy
        return _multiply(gradient, b.mT), _multiply(gradient.mT, a).mT if transposed else _multiply(a.mT, gradient)


def product(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b`, of two matrices or of two equal stacks of them."""
    if not _goes_to_numpy(a):
        return a.bmm(b) if a.dim() == 3 else a @ b  # `@` would dispatch five views around `bmm`
    result: Any = _Product.apply(a, b) if torch.is_grad_enabled() else _multiply(a, b)
    return result


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear` of [tokens, inputs]."""
    if not _goes_to_numpy(x):
        return F.linear(x, weight, bias)
    output = product(x, weight.T)
    return output if bias is None else output.add_(bias)
