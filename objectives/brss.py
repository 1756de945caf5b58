"""BRSS (Mao et al., section 3.2): translate between a sentence and its bunsetsu in an SVO-like order."""

from .example import Example, predict_all
from .noise import Noise, Sentence
from .reordering import reorder


def brss_forward(sentence: Sentence, noise: Noise) -> Example:
    """BRSS.F: from SVO to the original SOV."""
    return predict_all(reorder(sentence.tokens, sentence, noise), sentence.tokens)


def brss_reverse(sentence: Sentence, noise: Noise) -> Example:
    """BRSS.R: from the original SOV to SVO."""
    return predict_all(sentence.tokens, reorder(sentence.tokens, sentence, noise))
