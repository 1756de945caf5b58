"""Which language each line is in, by langdetect."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from langdetect.detector_factory import PROFILES_DIRECTORY, DetectorFactory
from langdetect.lang_detect_exception import LangDetectException

UNKNOWN = "unknown"


def _language(profile: str) -> str:
    return profile.partition("-")[0]  # zh-cn, zh-tw


@cache
def _factory(profiles: tuple[Path, ...]) -> DetectorFactory:
    factory = DetectorFactory()
    factory.load_json_profile([profile.read_bytes() for profile in profiles])
    factory.set_seed(0)
    return factory


def _profiles() -> list[Path]:
    return sorted(Path(PROFILES_DIRECTORY).iterdir())


def candidates(expected: str, among: Sequence[str] | None) -> list[str]:
    """The languages that langdetect may answer; none if it does not know the expected one.

    They are limited to `among`, since short sentences are often given to some language that never occurs, unless
    that would leave no choice.
    """
    known = {_language(profile.name) for profile in _profiles()}
    limited = known.intersection(among or ())
    return [] if expected not in known else sorted(limited if len(limited) > 1 else known)


def detect_languages(lines: Sequence[str], among: Sequence[str]) -> list[str]:
    """A line with no letters to go by is `unknown`."""
    factory = _factory(tuple(profile for profile in _profiles() if _language(profile.name) in among))

    @cache
    def language_of(line: str) -> str:
        detector = factory.create()
        detector.append(line)
        try:
            return _language(detector.detect())
        except LangDetectException:
            return UNKNOWN

    return list(map(language_of, lines))
