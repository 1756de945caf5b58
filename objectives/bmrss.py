"""BMRSS (Mao et al., section 3.3): restore a sentence whose bunsetsu are both masked and reordered."""

from .bmass import choose_bunsetsu
from .example import Example, predict_all
from .noise import Noise, Sentence
from .reordering import reorder


def bmrss(sentence: Sentence, noise: Noise) -> Example:
    masked = noise.hide(sentence.tokens, choose_bunsetsu(sentence, noise))
    return predict_all(reorder(masked, sentence, noise), sentence.tokens)
