"""Steps that judge a translation."""

from collections import Counter
from importlib.metadata import version

import numpy as np

from ...datasets.errors import InputError
from ..evidence.off_target import candidates, detect_languages
from ..evidence.scoring import score_lines
from .job import Info, Job


def score(job: Job, tokenize: str, lowercase: bool, sacrebleu: str) -> Info:
    if (found := version("sacrebleu")) != sacrebleu:
        raise InputError(f"a worker has sacreBLEU {found}, but the sweep was planned with {sacrebleu}.")
    scores, statistics = score_lines(job.lines("hypotheses"), job.lines("reference"), tokenize, lowercase)
    np.save(job.out / "bleu_statistics.npy", statistics)
    job.log(f"BLEU {scores['bleu']:.2f}  chrF {scores['chrf']:.2f}  {scores['signature']}")
    return scores


def detect(job: Job, language: str, among: list[str] | None) -> Info:
    if not (among := candidates(language, among)):
        return {"off_target": None, "languages": {}, "among": among}
    found = Counter(detect_languages(job.lines("text"), among))
    return {"off_target": 100 * (found.total() - found[language]) / found.total(), "languages": found, "among": among}
