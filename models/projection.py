"""The layers' matrix products, and their weights' copies in bfloat16.

Autocast would cast each weight apart, and a layer's input again for each weight. Small trials on a GPU are bound by
the number of such kernels. Here one kernel casts many weights, and the matrices that share an input multiply as one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from .products import linear


class Projection:
    """Applies linear layers to one input: [tokens, inputs] -> [tokens, all their outputs]"""

    def __init__(self, *layers: nn.Linear) -> None:
        self._layers = layers
        self.cast: list[Tensor] = []
        """While `weights_cast` holds: the joint weight, and the joint bias if there is one."""

    def parameters(self) -> list[list[Tensor]]:
        """The weights, and the biases if there are any."""
        weights: list[Tensor] = [layer.weight for layer in self._layers]
        if self._layers[0].bias is None:
            return [weights]
        return [weights, [layer.bias for layer in self._layers]]

    def __call__(self, x: Tensor) -> Tensor:
        if self.cast:
            return linear(x.to(self.cast[0].dtype), *self.cast)
        return linear(x, *(parts[0] if len(parts) == 1 else torch.cat(parts) for parts in self.parameters()))


@contextmanager
def weights_cast(projections: Sequence[Projection], dtype: torch.dtype) -> Iterator[None]:
    """The projections multiply in `dtype`, and give it. Gradients reach the float32 weights."""
    by_row_shape: dict[torch.Size, list[tuple[Projection, list[Tensor]]]] = defaultdict(list)
    for projection in projections if dtype != torch.float32 else ():
        for parts in projection.parameters():
            by_row_shape[parts[0].shape[1:]].append((projection, parts))
    try:
        for _, group in sorted(by_row_shape.items(), reverse=True):  # biases last
            whole = torch.cat([part for _, parts in group for part in parts]).to(dtype)
            joints = whole.split([sum(map(len, parts)) for _, parts in group])
            for (projection, _), joint in zip(group, joints, strict=True):
                projection.cast.append(joint)
        yield
    finally:
        for projection in projections:
            projection.cast.clear()
