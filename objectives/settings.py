"""Settings of the pre-training objectives."""

from dataclasses import dataclass

from ..datasets.setting import setting


@dataclass(frozen=True)
class NoiseSettings:
    mask_share: float = setting(0.5, "The share of a sentence's tokens to hide.", gt=0, lt=1)


COMBINATIONS = {"MASS": ("MASS",)}
"""The names that `pretrain` can join with `+`, and the objectives that each stands for."""


def japanese_objectives(pretrain: str) -> list[str]:
    """The objectives that take turns on Japanese. Every other language gets MASS."""
    return sorted({objective for name in pretrain.split("+") for objective in COMBINATIONS[name]})
