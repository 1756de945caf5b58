"""Turns KNP's answer for one sentence into a `Parse`, and checks that it is the answer to that sentence."""

import re
import sys
from importlib import import_module
from importlib.metadata import distribution
from itertools import accumulate
from types import ModuleType, SimpleNamespace
from typing import cast

from .knp_text import Sentence
from .parse import Parse


def _import_pyknp() -> ModuleType:
    """It asks `pkg_resources`, which setuptools no longer has, for its own version and for nothing else."""
    stand_in = cast(ModuleType, SimpleNamespace(get_distribution=distribution))
    sys.modules.setdefault("pkg_resources", stand_in)
    try:
        return import_module("pyknp")
    finally:
        if sys.modules["pkg_resources"] is stand_in:
            del sys.modules["pkg_resources"]


BList = _import_pyknp().BList

_ERROR = re.compile(r"^#.* ERROR:", re.MULTILINE)
# A bunsetsu line up to its head, or a morpheme's surface; no comment (#), warning (;;) or basic phrase (+).
_NEEDED = re.compile(r"^(?:\*(?: -?\d+[DPIA])?|[^#;+ \n][^ \n]*)", re.MULTILINE)


class WrongAnswer(Exception):
    """KNP printed something other than an analysis of the sentence, so its later answers are suspect too."""


def read(answer: str, sentence: Sentence, heads: bool) -> Parse | None:
    """`answer` is what KNP printed before `EOS`. None if KNP gave up or a head is not to the right."""
    if _ERROR.search(answer):
        return None
    try:
        # pyknp splits columns one character at a time, so it is given only the ones that are needed.
        bunsetsu = BList("\n".join(_NEEDED.findall(answer))).bnst_list()
    except IndexError:  # a head beyond the last bunsetsu
        return None
    except Exception as error:  # pyknp raises nothing more specific
        raise WrongAnswer(f"pyknp cannot read the answer ({error})") from error
    if not bunsetsu:
        return None
    surfaces = [unit.midasi for unit in bunsetsu]
    if "".join(surfaces) != sentence.text or not all(surfaces):
        raise WrongAnswer(f"the answer is not an analysis of the sentence sent: {answer[:200]!r}")
    ends = tuple(sentence.offsets[end] for end in accumulate(map(len, surfaces)))
    if not heads:
        return Parse(ends, None)
    parents = tuple(unit.parent_id for unit in bunsetsu)
    head_final = parents[-1] == -1 and all(head > index for index, head in enumerate(parents[:-1]))
    return Parse(ends, parents) if head_final else None
