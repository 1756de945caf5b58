"""BLEU and chrF by sacreBLEU."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF


def score_lines(
    hypotheses: Sequence[str], references: Sequence[str], tokenize: str, lowercase: bool
) -> tuple[dict[str, Any], np.ndarray]:
    """The corpus scores, and each line's BLEU statistics for the bootstrap.

    The statistics are [lines, 10]: the two lengths, four counts of matching n-grams and four of all n-grams.
    """
    if len(hypotheses) != len(references):
        raise ValueError(f"{len(hypotheses):,} hypotheses for {len(references):,} references")
    bleu, chrf = BLEU(lowercase=lowercase, tokenize=tokenize, force=True), CHRF(lowercase=lowercase)
    statistics = bleu._extract_corpus_statistics(hypotheses, [references])
    total = bleu._aggregate_and_compute(statistics)
    scores = {
        "bleu": total.score,
        "precisions": total.precisions,
        "length_ratio": total.ratio,
        "signature": str(bleu.get_signature()),
        "chrf": chrf.corpus_score(hypotheses, [references]).score,
        "chrf_signature": str(chrf.get_signature()),
    }
    return scores, np.array(statistics, dtype=np.int32)
