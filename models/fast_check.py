"""Whether the fast path may be taken: it must give float32's loss and gradients on this card, with these libraries."""

from dataclasses import replace
from random import Random
from typing import Any, get_args

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from ..datasets.vocabulary import FIRST_BYTE, Vocabulary
from ..objectives.example import Example, predict_all, predict_some
from ..objectives.tags import MASK
from .device import cuda_is_poisoned, has_bfloat16
from .fast import ALIGNMENT
from .loss import plain_loss
from .optimisers import optimisers
from .packing import Batch
from .replays import Replays
from .settings import Architecture, Recipe
from .transformer import Transformer
from .updates import Updates

WIDEST_HEAD = 256
LIMITS = {"loss": 0.01, "gradient": 0.05, "worst matrix": 0.2}
"""Of relative errors. The last two lie between bfloat16's rounding and the effect of a wrong attention mask."""
LENGTHS = (*range(1, 40), 150)
"""Of the check's sentences. The longest spans more than one of FlashAttention's blocks."""

_verdicts: dict[tuple[Architecture, torch.device, float], str | None] = {}


def shaken_model(architecture: Architecture, vocabulary: Vocabulary) -> Transformer:
    """On the CPU. It has no weight at zero, which would hide the rest of its sub-layer."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(1)
        model = Transformer(architecture, vocabulary, {})
        for weight in model.parameters():
            weight.data += 0.2 * weight.shape[-1] ** -0.5 * torch.randn_like(weight)
    return model


def relative_errors(model: Transformer, loss: Tensor, reference: Transformer, true_loss: Tensor) -> dict[str, float]:
    """Those named in `LIMITS`, of a loss and the gradients that the model has, against a `reference` on any device."""
    gradients: list[Any] = [weight.grad for weight in model.parameters()]
    true = [part.to(model.device) for part in torch.autograd.grad(true_loss, list(reference.parameters()))]
    gaps = torch.stack([(one - other).norm() for one, other in zip(gradients, true, strict=True)])
    sizes, matrices = torch.stack([part.norm() for part in true]), [part.dim() == 2 for part in true]
    return {
        "loss": abs(loss.item() / true_loss.item() - 1),
        "gradient": (gaps.norm() / sizes.norm()).item(),
        "worst matrix": (gaps / sizes)[matrices].max().item(),
    }


def _examples(vocabulary: Vocabulary) -> list[Example]:
    """Translations of unlike lengths, and MASS's examples, whose masks the decoder must not see."""
    random, examples = Random(1), []
    for length in LENGTHS:
        source, target = (random.choices(range(FIRST_BYTE, vocabulary.pieces), k=n) for n in (length, 1 + length % 7))
        hidden = range(length // 4, length - length // 4)
        masked = [vocabulary.tags[MASK] if place in hidden else token for place, token in enumerate(source)]
        examples += [predict_all(source, target), predict_some(masked, source, hidden)]
    return examples


def _update_error(model: Transformer, recipe: Recipe) -> float:
    """Of a few recorded updates by the model's gradients, against plain ones. The weights are put back."""
    weights = list(model.parameters())
    before, gradients, moves = [weight.detach().clone() for weight in weights], [w.grad for w in weights], []
    for record in (True, False):
        update = Updates(weights, optimisers(model, recipe, 0.01, torch.bfloat16), clip=False, record=record)
        for rate in (0.1, 1, 0.5):
            for weight, gradient in zip(weights, gradients, strict=True):
                weight.grad = gradient
            update(rate, in_place=record)
        moves.append(parameters_to_vector(weights).detach() - parameters_to_vector(before))
        for weight, gradient, value in zip(weights, gradients, before, strict=True):
            weight.grad = gradient
            weight.data.copy_(value)
    return ((moves[0] - moves[1]).norm() / moves[1].norm()).item()


def _fault(model: Transformer, smoothing: float) -> str | None:
    """The graph is recorded on one batch, and judged on another."""
    examples, replays = _examples(model.vocabulary), Replays(model, smoothing)
    replays(Batch.of(examples[::-1], model.device), 1)
    batch = Batch.of(examples[2:], model.device)
    errors = relative_errors(model, replays(batch, len(batch.target)), model, plain_loss(model, batch, smoothing))
    for name, limit in LIMITS.items():
        if not errors[name] <= limit:  # nor if it is NaN
            return f"its {name} is off float32's by {errors[name]:.1%}, and the limit is {limit:.0%}"
    for recipe in get_args(Recipe):
        if not (error := _update_error(model, recipe)) <= LIMITS["gradient"]:
            return f"its recorded updates are off the plain ones by {error:.1%}"
    return None


def obstacle(model: Transformer, smoothing: float) -> str | None:
    """Why the model cannot take the fast path where it is, if it cannot.

    A process checks each architecture once, with one layer a side. That compiles the kernels which training then uses.
    """
    if not has_bfloat16(model.device):
        return "it needs a GPU with bfloat16"
    head = model.architecture.width // model.architecture.heads
    if head % ALIGNMENT or head > WIDEST_HEAD:
        return f"it needs heads whose width is a multiple of {ALIGNMENT}, up to {WIDEST_HEAD}"
    shallow = replace(model.architecture, encoder_layers=1, decoder_layers=1)
    key = shallow, model.device, smoothing
    if key not in _verdicts:
        try:
            _verdicts[key] = _fault(shaken_model(shallow, model.vocabulary).to(model.device), smoothing)
        except torch.OutOfMemoryError:  # which may pass, so it is no verdict
            return "its check ran out of memory"
        except Exception as error:  # a compiler, Triton and FlashAttention each fail in ways of their own
            if cuda_is_poisoned():
                raise
            _verdicts[key] = f"its check failed with {type(error).__name__}: {' '.join(str(error).split())[:300]}"
    return _verdicts[key]
