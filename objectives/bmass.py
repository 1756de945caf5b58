"""BMASS (Mao et al., section 3.1): MASS in which whole bunsetsu are hidden, not one span of tokens."""

from .example import Example, predict_some
from .noise import Noise, Sentence


def choose_bunsetsu(sentence: Sentence, noise: Noise) -> list[int]:
    """The positions of random bunsetsu that hold about `mask_share` of the tokens: never all, and never none."""
    shuffled = noise.random.sample(sentence.bunsetsu, len(sentence.bunsetsu))
    wanted, chosen = len(sentence.tokens) * noise.settings.mask_share, []
    for bunsetsu in shuffled:
        size = bunsetsu.end - bunsetsu.start
        if size / 2 <= wanted:  # it brings the count no further from the goal
            chosen.append(bunsetsu)
            wanted -= size
    chosen = chosen[: len(shuffled) - 1] or shuffled[:1]
    return [position for bunsetsu in sorted(chosen) for position in range(bunsetsu.start, bunsetsu.end)]


def bmass(sentence: Sentence, noise: Noise) -> Example:
    positions = choose_bunsetsu(sentence, noise)
    return predict_some(noise.hide(sentence.tokens, positions), sentence.tokens, positions)
