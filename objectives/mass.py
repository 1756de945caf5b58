"""MASS (Song et al. 2019): hide one span of the sentence from the encoder, and have the decoder write it."""

from .example import Example, predict_some
from .noise import Noise, Sentence


def mass(sentence: Sentence, noise: Noise) -> Example:
    """The span opens the sentence 20% of the time, closes it 20% of the time, and otherwise lies anywhere."""
    tokens = sentence.tokens
    length = max(1, round(len(tokens) * noise.settings.mask_share))
    last_start = len(tokens) - length
    draw = noise.random.random()
    start = 0 if draw < 0.2 else last_start if draw < 0.4 else noise.random.randint(0, last_start)
    span = range(start, start + length)
    return predict_some(noise.hide(tokens, span), tokens, span)
