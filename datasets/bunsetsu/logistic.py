"""Logistic regression over hashed features, by averaged AdaGrad, down to 8-bit weights."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

MINIBATCH = 128
LABEL_NOISE = 0.03
"""A noisy label that the model finds less likely than about this is taken for a mistake, and fades."""
NEGLIGIBLE = 0.01
"""Smaller gradients are skipped, which leaves most weights at zero and the file small."""
AVERAGE_EVERY = 400


@dataclass(frozen=True)
class Examples:
    slots: np.ndarray
    """[decisions, templates] Indices of weights."""
    answers: np.ndarray
    """[decisions] Yes or no."""
    noisy: np.ndarray
    """[decisions] Whether the answer is a parser's."""
    aside: np.ndarray
    """[decisions] Whether it follows a convention the model should not.

    These decisions also get weights of their own (Daumé 2007), which take up the difference and are dropped.
    """


@dataclass(frozen=True)
class Recipe:
    epochs: int
    rate: float
    damping: float
    """Where each sum of squared gradients starts; more holds rare features nearer to zero."""
    dropout: float
    """The share of templates left out of each minibatch."""
    threshold: float = 0.0
    """The log odds above which the finished model says yes."""


class _AdaGrad:
    def __init__(self, bits: int, rate: float, damping: float) -> None:
        self.weights = np.zeros(1 << bits, np.float32)
        self._squares = np.full(1 << bits, damping, np.float32)
        self._rate = rate

    def score(self, slots: np.ndarray) -> np.ndarray:
        return self.weights.take(slots).sum(1)

    def step(self, slots: np.ndarray, gradient: np.ndarray) -> None:
        gradient, slots = np.repeat(gradient, slots.shape[1]), slots.ravel()
        np.add.at(self._squares, slots, gradient**2)
        np.add.at(self.weights, slots, -self._rate * gradient / np.sqrt(self._squares.take(slots)))


def fit(examples: Examples, bits: int, recipe: Recipe, report: Callable[[str], None]) -> np.ndarray:
    """[2**bits] int8 weights, averaged over every epoch but the first."""
    random = np.random.default_rng(0)
    shared = _AdaGrad(bits, recipe.rate, recipe.damping)
    private = _AdaGrad(bits, recipe.rate / 2, recipe.damping)
    total = np.zeros(1 << bits)
    decisions, templates = examples.slots.shape
    for epoch in range(1, recipe.epochs + 1):
        order, wrong = random.permutation(decisions), 0
        for number, start in enumerate(range(0, decisions, MINIBATCH)):
            batch = order[start : start + MINIBATCH]
            slots = examples.slots[batch][:, random.random(templates) >= recipe.dropout].astype(np.intp)
            aside = examples.aside[batch]
            score = shared.score(slots)
            score[aside] += private.score(slots[aside])
            log_odds = score / (1 - recipe.dropout) + recipe.threshold
            gradient = (1 + np.tanh(log_odds / 2)) / 2 - examples.answers[batch]
            likelihood = 1 - abs(gradient)
            wrong += np.count_nonzero(likelihood <= 0.5)
            gradient *= np.where(examples.noisy[batch], likelihood / (likelihood + LABEL_NOISE), 1)

            active = abs(gradient) > NEGLIGIBLE
            shared.step(slots[active], gradient[active])
            private.step(slots[active & aside], gradient[active & aside])
            if epoch > 1 and number % AVERAGE_EVERY == 0:
                total += shared.weights
        report(f"epoch {epoch}/{recipe.epochs}, {wrong / decisions:.2%} of {decisions:,} decisions wrong")
    total += shared.weights
    return np.rint(total * (127 / abs(total).max())).astype(np.int8)
