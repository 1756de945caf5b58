"""Steps that judge a translation."""

from collections import Counter

import numpy as np

from ..off_target import detect_languages
from ..scoring import score_lines
from .job import Info, Job


def score(job: Job, tokenize: str, lowercase: bool) -> Info:
    scores, statistics = score_lines(job.lines("hypotheses"), job.lines("reference"), tokenize, lowercase)
    np.save(job.out / "bleu_statistics.npy", statistics)
    job.log(f"BLEU {scores['bleu']:.2f}  chrF {scores['chrf']:.2f}  {scores['signature']}")
    return scores


def detect(job: Job, language: str, among: list[str] | None) -> Info:
    found = detect_languages(job.lines("text"), language, among)
    if found is None:
        return {"off_target": None, "languages": {}}
    return {
        "off_target": 100 * sum(name != language for name in found) / len(found),
        "languages": Counter(found),
    }
