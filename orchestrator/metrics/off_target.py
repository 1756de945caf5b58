"""Which language each line is in, by langdetect with seed 0, as the typology paper tells it.

Languages are given and answered as `Language.name`s.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from langdetect.detector_factory import PROFILES_DIRECTORY, DetectorFactory
from langdetect.lang_detect_exception import LangDetectException

UNKNOWN = "unknown"

_NAMES = {"zh-cn": "zh", "zh-tw": "zh", "tl": "fil"}
"""Of the profiles that langdetect calls something else."""
_SAME_AS = {"nb": "no"}
"""Its Norwegian is Bokmål."""


@cache
def script_of(letter: str) -> str:
    """The first word of its Unicode name, such as LATIN, HANGUL or CJK. The two Japanese syllabaries are KANA."""
    word = unicodedata.name(letter, "").partition(" ")[0]
    return "KANA" if word.startswith(("HIRAGANA", "KATAKANA")) else word


@cache
def _profiles() -> dict[str, str]:
    """The language of each of langdetect's profiles, in a fixed order."""
    return {path.name: _NAMES.get(path.name, path.name) for path in sorted(Path(PROFILES_DIRECTORY).iterdir())}


def listed_as(language: str) -> str:
    """The name under which `all_languages` would have it."""
    return _SAME_AS.get(language, language)


def all_languages() -> list[str]:
    return sorted(set(_profiles().values()))


def candidates(expected: str, among: Sequence[str] | None) -> list[str]:
    """The languages that langdetect may answer; none if it does not know the expected one.

    They are limited to `among`, since short sentences are often given to some language that never occurs, unless
    that would leave no choice.
    """
    known = all_languages()
    if listed_as(expected) not in known:
        return []
    names = {listed_as(language): language for language in (*(among or ()), expected)}
    limited = [language for language in known if language in names]
    return sorted(names.get(language, language) for language in (limited if len(limited) > 1 else known))


@lru_cache(4)
def _factory(profiles: tuple[str, ...]) -> DetectorFactory:
    factory = DetectorFactory()
    factory.load_json_profile([Path(PROFILES_DIRECTORY, profile).read_bytes() for profile in profiles])
    factory.set_seed(0)
    return factory


def _ask(factory: DetectorFactory, line: str, only: Sequence[str] = ()) -> str:
    detector = factory.create()
    if only:
        detector.set_prior_map(dict.fromkeys(only, 1.0))
    detector.append(line)
    try:
        return detector.detect()
    except LangDetectException:  # it knows none of the line's characters
        return UNKNOWN


def _best_profile(factory: DetectorFactory, line: str) -> str:
    """The Korean profile holds many Chinese characters, and so claims Chinese. Korean is never without Hangul."""
    if not any(map(str.isalpha, line)):
        return UNKNOWN
    if (found := _ask(factory, line)) != "ko" or "HANGUL" in (scripts := set(map(script_of, line))):
        return found
    profiles = factory.get_lang_list()
    with_han = [profile for profile in profiles if _profiles()[profile] in ("zh", "ja")]
    others = with_han if "CJK" in scripts else [profile for profile in profiles if profile not in ("ko", *with_han)]
    return _ask(factory, line, others) if others else UNKNOWN


def detect_languages(lines: Sequence[str], among: Sequence[str]) -> list[str]:
    """`among` is as `candidates` gives it. A line with no letters to go by is `UNKNOWN`."""
    names = {listed_as(language): language for language in among}
    answers = {profile: names[language] for profile, language in _profiles().items() if language in names}
    factory = _factory(tuple(answers))
    return [answers.get(_best_profile(factory, line), UNKNOWN) for line in lines]
