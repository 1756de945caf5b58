"""Settings of the model, its training and decoding. `None` stands for a default that depends on other things."""

from dataclasses import dataclass
from typing import Literal

from ..datasets.errors import InputError
from ..datasets.setting import setting
from ..objectives.settings import NoiseSettings

Recipe = Literal["fast", "paper"]
Norm = Literal["pre", "post"]
USUAL_PENALTY = 1.0
"""The length penalty where none is given or chosen."""

# layers on each side, width, feed-forward width, heads
PRESETS = {
    "tiny": (3, 128, 512, 4),
    "small": (3, 256, 1024, 4),
    "base": (6, 512, 2048, 8),
    "big": (6, 1024, 4096, 16),
}


@dataclass(frozen=True)
class Architecture:
    encoder_layers: int
    decoder_layers: int
    width: int
    feed_forward: int
    heads: int
    norm: Norm
    tied_embeddings: bool
    biases: bool
    query_key_norm: bool
    zero_outputs: bool
    """Each sub-layer's last projection starts at zero."""
    squared_relu: bool = False
    rotary: bool = False
    """Self-attention also sees relative positions."""
    small_start: bool = False
    """Weights start smaller than usual, and embeddings enter the layers at half their usual size."""


@dataclass(frozen=True)
class ModelSettings:
    preset: Literal["tiny", "small", "base", "big"] = setting(
        "tiny", "Layers / width / feed-forward: 3+3/128/512, 3+3/256/1024, 6+6/512/2048 or 6+6/1024/4096."
    )
    encoder_layers: int | None = setting(None, "Overrides the preset.", ge=1)
    decoder_layers: int | None = setting(None, "Overrides the preset.", ge=1)
    width: int | None = setting(None, "Overrides the preset.", ge=2, multiple_of=2)
    feed_forward: int | None = setting(None, "Overrides the preset.", ge=1)
    heads: int | None = setting(None, "Overrides the preset (4, 4, 8 or 16).", ge=1)
    norm: Norm | None = setting(None, "Where layer norm stands: `pre` under the fast recipe, `post` under `paper`.")
    tied_embeddings: bool = setting(True, "The output layer shares the embeddings of the encoder and decoder.")

    def architecture(self, recipe: Recipe) -> Architecture:
        layers, width, feed_forward, heads = PRESETS[self.preset]
        width, heads, fast = self.width or width, self.heads or heads, recipe == "fast"
        if width % heads:
            raise InputError(f"model.heads: {heads} does not divide the width, {width}.")
        return Architecture(
            encoder_layers=self.encoder_layers or layers,
            decoder_layers=self.decoder_layers or layers,
            width=width,
            feed_forward=self.feed_forward or feed_forward,
            heads=heads,
            norm=self.norm or ("pre" if fast else "post"),
            tied_embeddings=self.tied_embeddings,
            biases=not fast,
            query_key_norm=fast,
            zero_outputs=fast,
            squared_relu=fast,
            rotary=fast and width // heads % 2 == 0,
            small_start=fast,
        )


@dataclass(frozen=True)
class OptimisationSettings:
    max_steps: int | None = setting(None, "Updates. By default, from the size of the data.", ge=1)
    batch_tokens: int | None = setting(
        None,
        "Target tokens a batch; in pre-training, source tokens. By default, from the size of the data.",
        ge=1,
    )
    learning_rate: float | None = setting(None, "The peak rate. By default, the recipe's.", gt=0)
    warmup_steps: int | None = setting(None, "Updates until the peak rate. By default, the recipe's.", ge=1)
    dropout: float | None = setting(None, "By default, from the number of epochs.", ge=0, le=0.9)
    label_smoothing: float = setting(0.1, "The probability spread over all pieces.", ge=0, lt=1)


@dataclass(frozen=True)
class TrainingSettings(OptimisationSettings):
    recipe: Recipe = setting("fast", "`fast` or `paper` (Vaswani et al.); it governs pre-training too.")
    validate_every: int | None = setting(None, "Updates between validations. By default about an epoch.", ge=1)
    patience: int = setting(5, "Stop after this many validations without a better one.", ge=1)
    select_by: Literal["accuracy", "loss"] | None = setting(
        None, "What makes a validation better: token `accuracy` (fast recipe) or `loss` (paper)."
    )
    output_pieces: Literal["targets", "all"] | None = setting(
        None,
        "What the model can write: the pieces in the training and monolingual text of its `targets`, which is faster, "
        "or `all`. [By default](methods.md#training) the same for all cells into one language.",
    )
    first_embeddings: Literal["counted", "random"] | None = setting(
        None,
        "Those of a model without pre-training: `counted` in its own training pairs, or `random`. "
        "[By default](methods.md#first-embeddings) counted in the fast recipe, unless it reads a language it writes.",
        neutral=None,
    )


@dataclass(frozen=True)
class PretrainingSettings(NoiseSettings, OptimisationSettings):
    seed: int = setting(1, "Seed of pre-training's weights, batches and noise.", ge=0)


@dataclass(frozen=True)
class DecodingSettings:
    beam: int = setting(5, "Beam width; 1 is greedy search.", ge=1, le=100)
    length_penalty: float | None = setting(
        None, "Scores are divided by the length to this power. By default chosen on dev; outside a sweep, 1.", ge=0
    )
    max_length_ratio: float = setting(2.0, "An output has at most this many times the source's tokens, plus 20.", gt=0)
    method: Literal["beam", "sample", "mbr"] = setting(
        "beam",
        "Beam search, one random sample, or the sample that agrees best with the others (`mbr`).",
        neutral="beam",
    )
    samples: int = setting(32, "How many samples `mbr` chooses among.", neutral=32, ge=1, le=1000)
    temperature: float = setting(1.0, "Sampling divides the logits by this.", neutral=1.0, gt=0)
    top_k: int | None = setting(None, "Sampling draws among this many likeliest pieces.", neutral=None, ge=1)
    epsilon: float = setting(
        0.02, "Sampling leaves out pieces below this probability, but never the likeliest.", neutral=0.02, ge=0, lt=1
    )
    seed: int = setting(1, "A line's samples follow from this and its text.", neutral=1, ge=0)

    @property
    def penalty(self) -> float:
        return USUAL_PENALTY if self.length_penalty is None else self.length_penalty
