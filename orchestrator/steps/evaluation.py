"""Steps that judge a translation."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from ...datasets.language import parse_language
from ..graph.job import Job
from ..graph.outputs import Output, Ref
from ..graph.step import Place, Step
from ..metrics.averaged import Averaged
from ..metrics.learnt_detector import LINES_PER_LANGUAGE, Detector, learn_detector
from ..metrics.metric import Metric
from ..metrics.off_target import candidates, detect_languages
from .outputs import Kept, Text
from .text import drawn_lines


@dataclass(frozen=True, kw_only=True)
class SegmentStatistics(Output):
    """Its one file has a metric's statistics for each segment."""

    score: float | None
    signature: str | None = None
    details: dict[str, Any] = field(default_factory=dict)

    def array(self) -> np.ndarray:
        return np.load(self.files.path(self.files.names[0]))


@dataclass(frozen=True, kw_only=True)
class Score(Step[SegmentStatistics]):
    kind, version, output, follows = "score", 3, SegmentStatistics, True

    metric: Metric
    hypotheses: Ref[Text]
    references: list[Ref[Text]]
    sources: Ref[Text] | None = None

    def run(self, job: Job) -> SegmentStatistics:
        references, sources = [list(job[text]) for text in self.references], self.sources and list(job[self.sources])
        found = self.metric.measure(list(job[self.hypotheses]), references, sources)
        np.save(job.out / "statistics.npy", found.statistics)
        job.log(f"{self.metric.scale.title} {found.score:.2f}  {found.signature or ''}")
        return SegmentStatistics(score=found.score, signature=found.signature, details=found.details)


class _ScoreApart(Score):
    """It may load a model, which should not sit in a trial's memory."""

    follows = False


class _ScoreBesideFiles(_ScoreApart):
    place = Place.READER


def score_step(label: str, metric: Metric, source: Ref[Text], output: Ref[Text], references: list[Ref[Text]]) -> Score:
    kind = _ScoreBesideFiles if metric.needs_users_files else _ScoreApart if isinstance(metric, Averaged) else Score
    sources = source if metric.needs_sources else None
    return kind(label=label, metric=metric, hypotheses=output, references=references, sources=sources)


@dataclass(frozen=True, kw_only=True)
class LearntDetector(Output):
    def load(self) -> Detector:
        return Detector.load(self.files.folder)


@dataclass(frozen=True, kw_only=True)
class LearnDetector(Step[LearntDetector]):
    kind, output = "detector", LearntDetector

    texts: dict[str, list[Kept[Text]]]
    """By `Language.label`."""

    def run(self, job: Job) -> LearntDetector:
        samples = {
            label: list(drawn_lines(job, texts, LINES_PER_LANGUAGE, label)) for label, texts in self.texts.items()
        }
        learn_detector(samples).save(job.out)
        return LearntDetector()


@dataclass(frozen=True, kw_only=True)
class Languages(Output):
    off_target: float | None = None
    """In percent. None if the detector does not know the language, or knows no other."""
    languages: dict[str, int] = field(default_factory=dict)
    """The lines that were given to each."""
    among: list[str] = field(default_factory=list)
    target: str | None = None
    """What the detector calls the language that is wanted."""
    detector: str = "langdetect"

    def knows(self, code: str) -> bool:
        language = parse_language(code)
        return (language.name if self.detector == "langdetect" else language.label) in self.among or code in self.among


def languages_of_lines(lines: list[str], code: str, detector: Detector | None, among: list[str] | None) -> Languages:
    """Without a learnt `detector`, langdetect chooses `among` some codes, or among all that it knows."""
    language = parse_language(code)
    if detector:
        name, target = "learnt", language.label
        choices = detector.labels if target in detector.labels and len(detector.labels) > 1 else []
    else:
        name, target = "langdetect", language.name
        in_usual_script = language.label in (language.name, "zh-Hant")  # which is all that langdetect knows
        names = among and [parse_language(other).name for other in among]
        choices = candidates(target, names) if in_usual_script else []
    if not choices or not lines:
        return Languages(detector=name)
    found = Counter(detector.detect(lines) if detector else detect_languages(lines, choices))
    off_target = 100 * (found.total() - found[target]) / found.total()
    return Languages(off_target=off_target, languages=found, among=choices, target=target, detector=name)


@dataclass(frozen=True, kw_only=True)
class Detect(Step[Languages]):
    kind, version, output, follows = "detect", 3, Languages, True

    text: Ref[Text]
    source: Ref[Text] | None = None
    """Of a translation. Lines that are blank there are left out, and a blank output of any other is off target.

    Without it the text is a reference, whose own blank lines are left out.
    """
    language: str
    detector: Ref[LearntDetector] | None
    among: list[str] | None = None

    def run(self, job: Job) -> Languages:
        detector = job[self.detector].load() if self.detector else None
        lines = list(compress(job[self.text], map(str.strip, job[self.source or self.text])))
        return languages_of_lines(lines, self.language, detector, self.among)
