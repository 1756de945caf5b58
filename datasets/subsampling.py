"""Random samples of a corpus, each smaller one nested in the larger."""

import zlib

import numpy as np


def subsample(keep: np.ndarray, size: int, seed: int, corpus: str) -> np.ndarray:
    """The mask of `size` kept lines, or of them all if fewer are kept.

    The order of drawing depends on neither `size` nor `keep`: samples nest, and dropping a line from the corpus
    swaps one line of a sample at most. The name of the corpus keeps the samples of a multi-way parallel corpus's
    pairs independent.
    """
    order = np.random.default_rng([seed, zlib.crc32(corpus.encode())]).permutation(len(keep))
    sample = np.zeros_like(keep)
    sample[order[keep[order]][:size]] = True
    return sample
