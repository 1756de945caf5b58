"""What differs between a CPU and a GPU: precision, copies, and errors that outlive their cause."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

ANY_SHAPE = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""cuDNN's attention is left out: it builds a plan for each new shape, and nearly every batch has one."""


def has_bfloat16(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


@contextmanager
def mixed_precision(device: torch.device, always: bool = False) -> Iterator[None]:
    """Autocast to bfloat16 on a card that has it. Other cards and CPUs stay in float32. A graph can hold no cache."""
    if always or has_bfloat16(device):
        with torch.autocast(device.type, torch.bfloat16, cache_enabled=False), sdpa_kernel(ANY_SHAPE):
            yield
    else:
        yield


@contextmanager
def tf32(device: torch.device) -> Iterator[None]:
    """A GPU's float32 products use its tensor cores. No compiled code may run inside: it would be compiled again."""
    products = torch.backends.cuda.matmul
    before = products.fp32_precision
    if device.type == "cuda":
        products.fp32_precision = "tf32"
    try:
        yield
    finally:
        products.fp32_precision = before


def send(values: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """Copies from the host without waiting for the work that a GPU has queued."""
    tensor = torch.from_numpy(values) if isinstance(values, np.ndarray) else values
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def cuda_problem() -> str | None:
    """Why torch cannot train on a GPU in this process, if it cannot."""
    if not torch.cuda.is_available():
        return f"torch {torch.__version__} finds no CUDA device"
    try:
        torch.ones(8, 8, device="cuda").matmul(torch.ones(8, 8, device="cuda")).sum().item()
    except RuntimeError as error:  # such as a card that is too old for this build
        cause = str(error).strip().partition("\n")[0]
        if "out of memory" not in cause and "busy" not in cause:  # those pass when another job ends
            return f"torch {torch.__version__} fails on it: {cause}"
    return None


def cuda_is_poisoned() -> bool:
    """After an illegal access or a failed assertion in a kernel, every CUDA call fails until the process ends."""
    if torch.cuda.is_initialized():
        try:
            torch.cuda.synchronize()
        except RuntimeError:
            return True
    return False
