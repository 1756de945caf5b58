"""The type in which a training multiplies its matrices. Weights, moments and the residual stream stay in float32."""

import torch

from .device import has_bfloat16


def product_type(device: torch.device, bfloat16: bool | None = None) -> torch.dtype:
    """Unless `bfloat16` says which, it is used on a card that has it."""
    if bfloat16 is None:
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
