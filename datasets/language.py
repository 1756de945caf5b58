"""A language, whichever way its code is spelt: `de`, `deu`, `deu_Latn` and `de-AT` are all German.

File names, tags and tables keep the code as the user wrote it. All that depends on the language itself is decided here.
"""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal

from .errors import InputError

Tokeniser = Literal["13a", "intl", "char", "none", "ja-mecab", "ko-mecab", "zh"]

CODE = r"[a-z]{2,3}(?:_[A-Za-z0-9]+|-[A-Z][a-z]{3}|-[A-Z]{2}|-[0-9]{3})*"
"""After a hyphen, a script or region has its usual capitals. So `en-de-AT` can be read in one way only."""

_UNSPACED_SCRIPTS = {
    *("Thai", "Laoo", "Khmr", "Mymr", "Tibt", "Lana", "Tavt", "Tale", "Talu", "Java", "Bali", "Yiii"),
    *("Jpan", "Hira", "Kana", "Hrkt"),
}
_CHINESE_SCRIPTS = {"Hans", "Hant", "Hani"}
_WITHIN = {"Jpan": {"Hira", "Kana", "Hrkt", "Hani"}, "Kore": {"Hang", "Hani"}}
_COUNTRIES = {"jp": "ja", "cn": "zh", "cz": "cs", "dk": "da", "gr": "el", "ua": "uk", "vn": "vi"}
"""Codes of countries that name no language, and are often typed for one."""


@dataclass(frozen=True)
class Language:
    name: str
    """Its shortest code. That of a macrolanguage stands for its main member, as `zh` does for `cmn`."""
    script: str
    """ISO 15924: the one that the code names, or else the language's usual one."""
    label: str
    """What a language detector answers for it: the `name`, with the script if that is not the usual one."""
    iso_639_3: tuple[str, ...]
    """The codes under which a database may list it, the closest first."""

    @property
    def is_japanese(self) -> bool:
        return self.label == "ja"

    @property
    def spaces_its_words(self) -> bool:
        return self.script not in _UNSPACED_SCRIPTS | _CHINESE_SCRIPTS

    @property
    def tokeniser(self) -> Tokeniser:
        """For BLEU: sacreBLEU's own choice for Japanese, Korean and Chinese; characters where no spaces part words."""
        if self.is_japanese:
            return "ja-mecab"
        if self.label == "ko":
            return "ko-mecab"
        if self.script in _CHINESE_SCRIPTS:
            return "zh"
        return "13a" if self.spaces_its_words else "char"


@cache
def parse_language(code: str) -> Language:
    """A code that no registry lists, such as a project's own, is a language of that name in the Latin script."""
    import langcodes  # training and translating do without it

    first, *rest = re.split("[-_]", code.lower())
    if not re.fullmatch("[a-z]{2,3}", first):
        raise InputError(f"'{code}' is no language code, such as de, deu, deu_Latn or de-AT.")
    first = _COUNTRIES.get(first, first)
    # Any other suffix is the user's own, as in `en_simple`.
    scripts = [part for part in rest if re.fullmatch("[a-z]{4}", part) and langcodes.tag_is_valid(f"und-{part}")]
    regions = [part for part in rest if re.fullmatch("[a-z]{2}|[0-9]{3}", part)]
    exact = langcodes.Language.get("-".join([first, *scripts[:1], *regions[:1]]))
    name = exact.prefer_macrolanguage().language or first
    usual = langcodes.Language.make(name).maximize().script or "Latn"
    # A region tells the script only of Chinese: text called `sr_RS` or `pa_PK` may be in either.
    implied = langcodes.Language.make(name, territory=exact.territory).maximize().script if name == "zh" else None
    script = exact.script or implied or usual
    if script in _WITHIN.get(usual, ()):
        script = usual
    spellings = (langcodes.Language.make(spelling) for spelling in (first, exact.language, name))
    three_letters = [spelling.to_alpha3() for spelling in spellings if spelling.is_valid()] or [first]
    return Language(name, script, name if script == usual else f"{name}-{script}", tuple(dict.fromkeys(three_letters)))


def same_language(one: str, other: str) -> bool:
    """Whether two codes differ at most in their spelling or region."""
    return parse_language(one).label == parse_language(other).label
