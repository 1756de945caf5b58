"""Settings of the pre-training objectives, and what a plan must know of each."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..datasets.setting import setting


@dataclass(frozen=True)
class NoiseSettings:
    mask_share: float = setting(0.5, "The share of a sentence's tokens to hide.", gt=0, lt=1)
    reorder: Literal["reverse", "dependency"] = setting(
        "reverse", "How BRSS and BMRSS make Japanese SVO-like. Only `dependency` needs heads."
    )


class Needs(NamedTuple):
    bunsetsu: int
    """The fewest that a sentence must have. Masking some but not all takes two."""
    reorders: bool


NEEDS = {
    "MASS": Needs(0, reorders=False),
    "BMASS": Needs(2, reorders=False),
    "BRSS.F": Needs(1, reorders=True),
    "BRSS.R": Needs(1, reorders=True),
    "BMRSS": Needs(2, reorders=True),
}

COMBINATIONS = {name: (name,) for name in NEEDS} | {"JASS": ("BMASS", "BRSS.F")}
"""The names that `pretrain` can join with `+`, and the objectives that each stands for."""


def japanese_objectives(pretrain: str) -> list[str]:
    """The built-in objectives that take turns on Japanese. With any of them, every other language gets MASS."""
    return sorted({objective for name in pretrain.split("+") for objective in COMBINATIONS.get(name, ())})
