"""What a path must pass before it is timed. The reference is the plain path on the CPU, in float32."""

from dataclasses import replace
from random import Random

import torch
from gpu_text import Text
from gpu_trials import Trial, fit, new_model, translate
from torch import Tensor

from mtsweep.models.execution import Execution
from mtsweep.models.gradients import Gradients
from mtsweep.objectives.example import Example
from mtsweep.objectives.mass import mass
from mtsweep.objectives.noise import Noise, Sentence
from mtsweep.objectives.settings import NoiseSettings
from mtsweep.objectives.tags import MASK

CPU = torch.device("cpu")
LIMITS = {"loss": 0.01, "gradient": 0.05, "worst matrix": 0.2}
"""Of relative errors. The last two lie between bfloat16's rounding and the effect of a wrong attention mask."""
BLEU_GAP = 1.5
LEAST_BLEU = 5.0
"""Two trainings that learnt nothing would agree too."""


def on_cpu(trial: Trial) -> Trial:
    return replace(trial, path="plain", device=CPU)


def _loss_and_gradients(trial: Trial, text: Text, examples: list[Example]) -> tuple[Tensor, list[Tensor]]:
    model, noise = new_model(trial, text), torch.Generator().manual_seed(1)
    for weight in model.parameters():  # or the weights that start at zero would hide the rest of their sub-layer
        weight.data += 0.2 * weight.shape[-1] ** -0.5 * torch.randn(weight.shape, generator=noise).to(trial.device)
    gradients = Gradients(model, 0.1, Execution(fast=trial.path == "fast"), print)
    loss = gradients.accumulate(gradients.share(examples), 1)
    return loss.cpu(), [weight.grad.cpu() for weight in model.parameters()]


def errors(trial: Trial, text: Text) -> dict[str, float]:
    """Those named in `LIMITS`, on a batch of translation and MASS examples."""
    examples = text.batches(trial.batch_tokens)(0)
    noise = Noise(NoiseSettings(), Random(1), text.vocabulary.tags[MASK], text.vocabulary.pieces)
    examples += [mass(Sentence(example.source[:-1]), noise) for example in examples]
    (loss, found), (true_loss, true) = (_loss_and_gradients(own, text, examples) for own in (trial, on_cpu(trial)))
    gaps = torch.stack([(one - other).norm() for one, other in zip(found, true, strict=True)])
    sizes, matrices = torch.stack([part.norm() for part in true]), [part.dim() == 2 for part in true]
    return {
        "loss": (loss / true_loss - 1).abs().item(),
        "gradient": (gaps.norm() / sizes.norm()).item(),
        "worst matrix": (gaps / sizes)[matrices].max().item(),
    }


def bleu(trial: Trial, text: Text) -> float:
    return text.bleu(translate(trial, fit(trial, text)[0], text.sources))
