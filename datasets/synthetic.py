"""A toy grammar that says the same things in Japanese, English, Italian, Dutch and Romanian, for the demo.

A sentence is "[time] subject [wants to] verb [adjective] object". The languages differ as the real ones do: Japanese
is verb-final with particles, Dutch is verb-second and puts an infinitive last, Italian and Romanian put the adjective
after the noun, and Romanian's definite article is a suffix. Objects are chosen to need no agreement.
"""

from itertools import product
from random import Random
from typing import NamedTuple

LANGUAGES = ("ja", "en", "it", "nl", "ro")


def _words(table: str) -> list[dict[str, str]]:
    return [dict(zip(LANGUAGES, map(str.strip, row.split("|")), strict=True)) for row in table.strip().splitlines()]


_SUBJECTS = _words("""
    先生 | the teacher | il maestro | de leraar | profesorul
    医者 | the doctor | il medico | de dokter | medicul
    少年 | the boy | il ragazzo | de jongen | băiatul
    少女 | the girl | la ragazza | het meisje | fata
    王 | the king | il re | de koning | regele
    女王 | the queen | la regina | de koningin | regina
    農夫 | the farmer | il contadino | de boer | fermierul
    画家 | the painter | il pittore | de schilder | pictorul
    隣人 | the neighbour | il vicino | de buurman | vecinul
    兵士 | the soldier | il soldato | de soldaat | soldatul
""")
_OBJECTS = _words("""
    犬 | dog | cane | hond | câine
    狼 | wolf | lupo | wolf | lup
    列車 | train | treno | trein | tren
    船 | boat | battello | boot | vapor
    ボタン | button | bottone | knoop | nasture
    絵 | picture | quadro | prent | tablou
    袋 | bag | sacco | zak | sac
    魚 | fish | pesce | vis | pește
    コンピューター | computer | computer | computer | calculator
    ハンマー | hammer | martello | hamer | ciocan
    コップ | cup | bicchiere | beker | pahar
    電話 | telephone | telefono | telefoon | telefon
""")
_ADJECTIVES = _words("""
    赤い | red | rosso | rode | roșu
    白い | white | bianco | witte | alb
    黒い | black | nero | zwarte | negru
    大きい | big | grande | grote | mare
    小さい | small | piccolo | kleine | mic
    新しい | new | nuovo | nieuwe | nou
    重い | heavy | pesante | zware | greu
    美しい | beautiful | bello | mooie | frumos
""")
# The finite form, and the form that follows "wants"
_VERBS = _words("""
    見る/見 | sees/see | vede/vedere | ziet/zien | vede/vadă
    買う/買い | buys/buy | compra/comprare | koopt/kopen | cumpără/cumpere
    売る/売り | sells/sell | vende/vendere | verkoopt/verkopen | vinde/vândă
    探す/探し | seeks/seek | cerca/cercare | zoekt/zoeken | caută/caute
    洗う/洗い | washes/wash | lava/lavare | wast/wassen | spală/spele
    隠す/隠し | hides/hide | nasconde/nascondere | verbergt/verbergen | ascunde/ascundă
    描く/描き | draws/draw | disegna/disegnare | tekent/tekenen | desenează/deseneze
    選ぶ/選び | chooses/choose | sceglie/scegliere | kiest/kiezen | alege/aleagă
""")
_TIMES = _words("""
    今日 | today | oggi | vandaag | astăzi
    今 | now | adesso | nu | acum
    今夜 | tonight | stasera | vanavond | diseară
""")
_WANTS = {"en": "wants to", "it": "vuole", "nl": "wil", "ro": "vrea să"}


class Meaning(NamedTuple):
    time: dict[str, str] | None
    subject: dict[str, str]
    wants: bool
    verb: dict[str, str]
    adjective: dict[str, str] | None
    object: dict[str, str]


def meanings(seed: int) -> list[Meaning]:
    """Every meaning once, shuffled."""
    every = product([None, *_TIMES], _SUBJECTS, (False, True), _VERBS, [None, *_ADJECTIVES], _OBJECTS)
    shuffled = [Meaning(*parts) for parts in every]
    Random(seed).shuffle(shuffled)
    return shuffled


def say(meaning: Meaning, language: str) -> str:
    time, subject, adjective, noun = (
        word[language] if word else "" for word in (meaning.time, meaning.subject, meaning.adjective, meaning.object)
    )
    verb = meaning.verb[language].split("/")[meaning.wants]
    if language == "ja":
        ending = "たがる" if meaning.wants else ""
        return f"{time}{time and '、'}{subject}は{adjective}{noun}を{verb}{ending}。"
    wants = _WANTS[language] if meaning.wants else ""
    if language == "en":
        words = [subject, wants, verb, "the", adjective, noun, time]
    elif language == "it":
        words = [time, subject, wants, verb, "il", noun, adjective]
    elif language == "ro":
        words = [
            time,
            subject,
            wants,
            verb,
            noun + ("le" if noun.endswith("e") else "l" if noun.endswith("u") else "ul"),
            adjective,
        ]
    else:
        finite, last = (wants, verb) if wants else (verb, "")
        words = [*((time, finite, subject) if time else (subject, finite)), "de", adjective, noun, last]
    return " ".join(filter(None, words)).capitalize() + "."
