"""What a path must pass before it is timed. The reference is the plain path on the CPU, in float32."""

from dataclasses import replace
from random import Random
from typing import Any

import torch
import torch.nn.functional as F
from gpu_text import Text
from gpu_trials import SMOOTHING, Trial, clock, fit, translate
from torch import Tensor

from mtsweep.models.fast_check import obstacle, relative_errors, shaken_model
from mtsweep.models.loss import plain_loss, smoothed_loss
from mtsweep.models.packing import Batch
from mtsweep.models.precision import product_type
from mtsweep.models.replays import Replays
from mtsweep.objectives.mass import mass
from mtsweep.objectives.noise import Noise, Sentence
from mtsweep.objectives.settings import NoiseSettings
from mtsweep.objectives.tags import MASK

CPU = torch.device("cpu")
CONFIDENT_LIMIT = 0.05
BLEU_GAP = 1.5
LEAST_BLEU = 5.0
"""Two trainings that learnt nothing would agree too."""


def on_cpu(trial: Trial) -> Trial:
    return replace(trial, path="plain", device=CPU)


def self_check(trial: Trial, text: Text) -> dict[str, Any]:
    """The fast path's verdict on itself, and the seconds that it took, which are mostly compiling."""
    model = shaken_model(trial.model.architecture(trial.recipe), text.vocabulary).to(trial.device)
    started = clock(trial.device)
    return {"obstacle": obstacle(model, SMOOTHING), "seconds": clock(trial.device) - started}


def errors(trial: Trial, text: Text) -> dict[str, float]:
    """Those of `relative_errors`, on a batch of translation and MASS examples."""
    examples = text.batches(trial.batch_tokens)(0)
    noise = Noise(NoiseSettings(), Random(1), text.vocabulary.tags[MASK], text.vocabulary.pieces)
    examples += [mass(Sentence(example.source[:-1]), noise) for example in examples]
    model, reference = (shaken_model(trial.model.architecture(trial.recipe), text.vocabulary) for _ in range(2))
    model.to(trial.device)
    if trial.path == "fast":
        loss = Replays(model, SMOOTHING)(batch := Batch.of(examples, trial.device), len(batch.target))
    else:
        dtype = product_type(trial.device, model.architecture.width)
        (loss := plain_loss(model, Batch.of(examples, trial.device, dtype), SMOOTHING)).backward()
    return relative_errors(model, loss, reference, plain_loss(reference, Batch.of(examples, CPU), SMOOTHING))


def confident(probability: float, tokens: int = 128, pieces: int = 1000) -> tuple[Tensor, Tensor, Tensor]:
    """States, output weights and targets, such that the targets have this mean probability."""
    torch.manual_seed(0)
    weight, target = F.normalize(torch.randn(pieces, 128)), torch.randint(pieces, (tokens,))
    directions, low, high = weight[target] + 0.02 * torch.randn(tokens, 128), 0.0, 40.0
    for _ in range(16):
        scale = (low + high) / 2
        found = (scale * directions @ weight.T).softmax(1).gather(1, target[:, None]).mean()
        low, high = (scale, high) if found < probability else (low, scale)
    return (low * directions).requires_grad_(), weight.requires_grad_(), target


def confident_error(device: torch.device) -> float:
    """The relative error of the plain loss's gradient in bfloat16, where the targets have a probability of 0.997."""
    states, weight, target = confident(0.997)
    loss = smoothed_loss(states.to(device), weight.to(device), target.to(device), 0, torch.bfloat16)
    found, true = (torch.autograd.grad(one, states)[0] for one in (loss, F.cross_entropy(states @ weight.T, target)))
    return ((found - true).norm() / true.norm()).item()


def bleu(trial: Trial, text: Text) -> float:
    return text.bleu(translate(trial, fit(trial, text)[0], text.sources))
