"""The two language detectors on references, whose language is known: how often each errs, and how fast it is."""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench import Bench, Row

from mtsweep.datasets.text import read_lines
from mtsweep.orchestrator.metrics.learnt_detector import LINES_PER_LANGUAGE, learn_detector
from mtsweep.orchestrator.metrics.off_target import detect_languages

LANGUAGES = ["en", "it", "nl", "ro"]
TEXTS = {"MASSIVE": "massive/test.{}.gz", "NTREX": "ntrex/test.{}.gz", "Tatoeba": "tatoeba-en-it-nl-ro/test.{}.gz"}
DETECTORS = ("learnt", "langdetect")

Text = dict[str, list[str]]


def _read(bench: Bench, name: str) -> Text:
    return {language: list(read_lines(bench.data / name.format(language))) for language in LANGUAGES}


def _judge(detect: Callable[[list[str]], list[str]], text: Text) -> dict[str, float]:
    detect(["a first line, which loads what the detector needs"])
    start, lines = time.process_time(), sum(map(len, text.values()))
    wrong = sum(found != language for language in text for found in detect(text[language]))
    return {"lines": lines, "wrong": wrong / lines, "rate": lines / (time.process_time() - start)}


def _compare(bench: Bench, folder: Path) -> dict:
    os.sched_setaffinity(0, {bench.core})
    training = {code: lines[:LINES_PER_LANGUAGE] for code, lines in _read(bench, "massive/train.{}.gz").items()}
    start = time.process_time()
    detector = learn_detector(training)
    seconds = time.process_time() - start
    detector.save(folder)
    detectors = dict(zip(DETECTORS, (detector.detect, partial(detect_languages, among=LANGUAGES)), strict=True))
    found = {
        text: {name: _judge(detect, _read(bench, files)) for name, detect in detectors.items()}
        for text, files in TEXTS.items()
    }
    return found | {"seconds": seconds, "bytes": (folder / "detector.npz").stat().st_size}


def measure(bench: Bench) -> Iterator[Row]:
    found = bench.kept("off_target/detectors", partial(_compare, bench))
    yield Row("learning from MASSIVE, with imports", f"{found['seconds']:.1f} s, {found['bytes'] / 1e6:.1f} MB")
    for text in TEXTS:
        ours, theirs = (found[text][name] for name in DETECTORS)
        wrong = f"{ours['wrong']:.2%}", f"{theirs['wrong']:.2%}"
        yield Row(f"{text}: wrong, of {ours['lines']:,} lines", *wrong, target="1%" if text == "MASSIVE" else "")
        rates = f"{ours['rate']:,.0f}", f"{theirs['rate']:,.0f}", f"{ours['rate'] / theirs['rate']:.1f}x"
        yield Row(f"{text}: lines/s", *rates)
