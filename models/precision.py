"""The type in which a training multiplies its matrices. Weights, moments and the residual stream stay in float32."""

import torch

from .device import has_bfloat16

NARROWEST_ON_CPU = 128
"""Products are under a third of the step of a model half as wide, and casts would eat what they could gain."""


def cpu_has_bfloat16() -> bool:
    """Other processors emulate it, ten times more slowly than they do float32."""
    if not (torch.backends.mkldnn.is_available() and hasattr(torch.cpu, "get_capabilities")):
        return False
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16"))  # every processor with AMX has it too, and oneDNN's AMX kernels need it


def product_type(device: torch.device, width: int, bfloat16: bool | None = None) -> torch.dtype:
    """Unless `bfloat16` says which, it is used where the device has it and the model is wide enough to gain."""
    if bfloat16 is None and device.type == "cpu":
        bfloat16 = width >= NARROWEST_ON_CPU and cpu_has_bfloat16()
    elif bfloat16 is None:
        bfloat16 = has_bfloat16(device)
    return torch.bfloat16 if bfloat16 else torch.float32


def usual_rows(rows: int, device: torch.device, dtype: torch.dtype) -> int:
    """How many rows to give a product of `rows`.

    On a CPU, oneDNN generates a kernel for each new shape in bfloat16, which takes longer than the product. Sixteen
    sizes to a doubling keep them all in its cache, for 2% more rows on average.
    """
    if device.type != "cpu" or dtype == torch.float32:
        return rows
    multiple = max(16, 2 ** rows.bit_length() // 32)
    return rows + -rows % multiple
