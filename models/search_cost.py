"""The size of decoding's batches, and their time and memory. Planning imports this, so it needs no torch."""

from .cost import ALLOCATOR_SLACK, PROCESS_BYTES, state_bytes
from .settings import Architecture, DecodingSettings

EXTRA_TOKENS = 20
BATCH_CELLS = {"cpu": 12_000, "cuda": 60_000}
"""Hypotheses times the `cells` of the longest source."""
SPARE_TOKENS = 8
"""A new cache has room for this many more tokens of each hypothesis."""
FEWEST_KEYS = 16
"""torch's softmax is ten times slower on rows that do not fill a vector register."""
HYPOTHESIS_COST = 0.3
"""The time for a token of one hypothesis, as a share of that for a target token of training."""


def longest_output(decoding: DecodingSettings, source_tokens: int) -> int:
    return int(decoding.max_length_ratio * source_tokens) + EXTRA_TOKENS


def cells(source_tokens: int) -> int:
    """What a hypothesis counts towards a batch. Even a very short source may get `EXTRA_TOKENS`."""
    return source_tokens + EXTRA_TOKENS // 2


def in_training_tokens(decoding: DecodingSettings, source_tokens: int) -> float:
    """How many target tokens a training gets through while a beam search of one line runs to its limit."""
    return HYPOTHESIS_COST * (decoding.beam + 1) * longest_output(decoding, source_tokens)


def _batch_bytes(architecture: Architecture, pieces: int, decoding: DecodingSettings, source_tokens: int) -> int:
    width, layers, heads = architecture.width, architecture.decoder_layers, architecture.heads
    hypotheses = {"beam": decoding.beam, "mbr": decoding.samples, "sample": 1}[decoding.method]
    group = decoding.beam if decoding.method == "beam" else 1
    lines = max(1, BATCH_CELLS["cuda"] // (hypotheses * cells(source_tokens)))
    rows, source = lines * hypotheses, max(FEWEST_KEYS, source_tokens + 3)  # with tags and the end token
    length = longest_output(decoding, source_tokens) + SPARE_TOKENS
    of_output = rows * length * ((2 * layers + 1) * width + 2 * group + 2 * heads + 5)  # with masks, indices and tables
    of_source = rows // group * source * 2 * layers * width
    attention = 3 * rows * heads * max(length * group, source)
    logits = rows * pieces * (2.25 if decoding.method == "beam" else 3.5)
    layer = 2 * architecture.feed_forward + 8 * width
    encoder = lines * source * (layer + 3 * heads * source)
    return round(4 * (of_source + max(encoder, of_output + rows * layer + max(attention, logits))))


def search_bytes(architecture: Architecture, pieces: int, decoding: DecodingSettings, longest_source: int) -> int:
    """The most that a `Translator` holds on a GPU beside the model's own weights, in float32.

    That is a full batch whose outputs all reach their limit, with beams that share no prefix.
    """
    layer = 8 * architecture.width**2 + 2 * architecture.width * architecture.feed_forward
    search_weights = 4 * (architecture.decoder_layers * layer + pieces * architecture.width)
    lengths = range(1, longest_source + 1)
    return search_weights + max(_batch_bytes(architecture, pieces, decoding, tokens) for tokens in lengths)


def decoding_gpu_bytes(
    architecture: Architecture, pieces: int, decoding: DecodingSettings, longest_source: int = 200
) -> int:
    """What a process that decodes takes of a card. It may be the one that trained, and still hold that state."""
    held = state_bytes(architecture, pieces, "paper") + search_bytes(architecture, pieces, decoding, longest_source)
    return round(PROCESS_BYTES + ALLOCATOR_SLACK * held)
