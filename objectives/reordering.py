"""Two rules that put a Japanese sentence into an SVO-like order.

Both move whole units: a bunsetsu's words, or its trailing punctuation. They return the original position of each
token in the new order.
"""

from collections.abc import Sequence

from ..datasets.bunsetsu.spans import OTHER, TOPIC, Bunsetsu
from .noise import Noise, Sentence


def reverse(sentence: Sequence[Bunsetsu]) -> list[int]:
    """Punctuation and each topic (は) stay where they are, and every run of bunsetsu between them is reversed."""
    order: list[int] = []
    run_start = 0
    for bunsetsu in sentence:
        place = len(order) if bunsetsu.role == TOPIC else run_start
        order[place:place] = range(bunsetsu.start, bunsetsu.punctuation)
        order += range(bunsetsu.punctuation, bunsetsu.end)
        if bunsetsu.role == TOPIC or bunsetsu.punctuation < bunsetsu.end:
            run_start = len(order)
    return order


def dependency(sentence: Sequence[Bunsetsu]) -> list[int]:
    """Under each head: its topics and subjects, the head, its other dependents nearest first, then its punctuation."""
    before: list[list[int]] = [[] for _ in sentence]
    after: list[list[int]] = [[] for _ in sentence]
    phrase: list[int] = []
    for index, bunsetsu in enumerate(sentence):  # heads lie to the right, so a bunsetsu's dependents are done
        words, punctuation = range(bunsetsu.start, bunsetsu.punctuation), range(bunsetsu.punctuation, bunsetsu.end)
        phrase = [*before[index], *words, *after[index], *punctuation]
        if bunsetsu.role == OTHER:
            after[bunsetsu.head][:0] = phrase
        else:
            before[bunsetsu.head] += phrase
    return phrase


RULES = {"reverse": reverse, "dependency": dependency}


def reorder(tokens: list[int], sentence: Sentence, noise: Noise) -> list[int]:
    """`tokens` is the sentence's own, or a masked copy."""
    return [tokens[position] for position in RULES[noise.settings.reorder](sentence.bunsetsu)]
