"""The off-target rate's labels, against a loop over langdetect with the same seed and languages."""

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench import Bench, Row
from langdetect.detector_factory import PROFILES_DIRECTORY, DetectorFactory
from langdetect.lang_detect_exception import LangDetectException

from mtsweep.datasets.text import read_lines
from mtsweep.orchestrator.evidence.off_target import UNKNOWN, all_languages, detect_languages

TEXTS = {"short lines": "massive/test.{}.gz", "news": "ntrex/test.{}.gz"}
LANGUAGES = ["en", "it", "ja", "nl", "ro"]


def _loop(lines: list[str], factory: DetectorFactory) -> Iterator[str]:
    for line in lines:
        detector = factory.create()
        detector.append(line)
        try:
            yield detector.detect().partition("-")[0]
        except LangDetectException:
            yield UNKNOWN


def _compare(bench: Bench, name: str, among: list[str], _: Path) -> dict[str, float]:
    """Neither side's time includes loading the profiles."""
    lines = [line for language in LANGUAGES for line in read_lines(bench.data / name.format(language))]
    factory, profiles = DetectorFactory(), sorted(Path(PROFILES_DIRECTORY).iterdir())
    factory.load_json_profile([path.read_bytes() for path in profiles if path.name[:2] in among])
    factory.set_seed(0)
    detect_languages(lines[:1], among)
    os.sched_setaffinity(0, {bench.core})
    start = time.process_time()
    ours = detect_languages(lines, among)
    middle = time.process_time()
    differing = sum(mine != theirs for mine, theirs in zip(ours, _loop(lines, factory), strict=True))
    return {"lines": len(lines), "ours": middle - start, "theirs": time.process_time() - middle, "differing": differing}


def measure(bench: Bench) -> Iterator[Row]:
    for text, name in TEXTS.items():
        for among in (LANGUAGES, all_languages()):
            found = bench.kept(f"off_target/{text} {len(among)}", partial(_compare, bench, name, among))
            yield Row(
                f"{text} among {len(among)} languages, lines/s; {found['differing']} of {found['lines']:,} differ",
                *(f"{found['lines'] / found[side]:,.0f}" for side in ("ours", "theirs")),
                f"{found['theirs'] / found['ours']:.1f}x",
                "5x",
            )
