"""Settings of the pre-training objectives."""

from dataclasses import dataclass

from ..datasets.setting import setting


@dataclass(frozen=True)
class NoiseSettings:
    mask_share: float = setting(0.5, "The share of a sentence's tokens to hide.", gt=0, lt=1)
