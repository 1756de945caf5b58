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


def detect_languages(lines: Sequence[str], expected: str, among: Sequence[str] | None) -> list[str] | None:
    """A line with no letters to go by is `unknown`. None if langdetect does not know the expected language.

    Answers are limited to `among`, since short sentences are often given to some language that never occurs. If
    langdetect lacks one of those, it chooses among all, so that the missing one is not taken for the expected.
    """
    profiles = sorted(Path(PROFILES_DIRECTORY).iterdir())
    known = {_language(profile.name) for profile in profiles}
    if expected not in known:
        return None
    wanted = among if among and known.issuperset(among) else known
    factory = _factory(tuple(profile for profile in profiles if _language(profile.name) in wanted))

    @cache
    def language_of(line: str) -> str:
        detector = factory.create()
        detector.append(line)
        try:
            return _language(detector.detect())
        except LangDetectException:
            return UNKNOWN

    return list(map(language_of, lines))
