"""A joint SentencePiece vocabulary that gives back exactly the text it was given.

Nothing is normalised, and an unknown character is spelt in bytes, so a perfect translation scores 100. Tags have
the ids after the last piece: no text encodes to one, and no model can output one.
"""

import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import sentencepiece

from .errors import InputError
from .settings import VocabularySettings

UNKNOWN, START, END = 0, 1, 2
FIRST_BYTE = 3
FIRST_PIECE = FIRST_BYTE + 256
MAX_SOURCE_TOKENS = 4096
"""Of a line to translate."""

_SPACE_MARK = "\u2581"
_BOUNDARY = "\U0010fffd"
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f]")  # Thai, Lao, kana, kanji


def spaces_its_words(line: str) -> bool:
    """True of English, say, and of Japanese that has been tokenised."""
    line = line.lstrip(" ")
    return not _UNSPACED_SCRIPT.search(line) or 8 * line.count(" ") >= len(line)


def _with_leading_space(line: str) -> str:
    """Makes the first word look like the others, or it would show which bunsetsu of a reordered sentence led."""
    return f" {line}" if line and spaces_its_words(line) else line


class Vocabulary:
    def __init__(self, model: bytes, tags: Sequence[str]) -> None:
        self._model = model
        self._processor = sentencepiece.SentencePieceProcessor()
        self._processor.LoadFromSerializedProto(model)
        self.pieces: int = self._processor.GetPieceSize()
        self.tags = {tag: self.pieces + index for index, tag in enumerate(tags)}

    @classmethod
    def load(cls, folder: Path) -> "Vocabulary":
        return cls((folder / "pieces.model").read_bytes(), json.loads((folder / "tags.json").read_bytes()))

    def save(self, folder: Path) -> None:
        (folder / "pieces.model").write_bytes(self._model)
        (folder / "tags.json").write_text(json.dumps(list(self.tags)))

    def __len__(self) -> int:
        return self.pieces + len(self.tags)

    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        spaced = [_with_leading_space(line) for line in lines]
        rows = self._processor.Encode(spaced, num_threads=1)
        return [self._spell_marks(line) if _SPACE_MARK in line else row for line, row in zip(spaced, rows, strict=True)]

    def _spell_marks(self, line: str) -> list[int]:
        """SentencePiece would take its own mark for a space."""
        mark = [FIRST_BYTE + byte for byte in _SPACE_MARK.encode()]
        return [token for part in line.split(_SPACE_MARK) for token in (*mark, *self._processor.Encode(part))][
            len(mark) :
        ]

    def decode(self, tokens: Sequence[int]) -> str:
        text = self._processor.Decode(list(tokens))
        return text.removeprefix(" ") if spaces_its_words(text) else text

    @cached_property
    def byte_lengths(self) -> list[int]:
        """How many bytes of text each piece stands for."""
        pieces = (self.name(token).replace(_SPACE_MARK, " ") for token in range(FIRST_PIECE, self.pieces))
        return [0] * FIRST_BYTE + [1] * 256 + [len(piece.encode()) for piece in pieces]

    def name(self, token: int) -> str:
        """The piece or tag, for people to read."""
        return self._processor.IdToPiece(token) if token < self.pieces else list(self.tags)[token - self.pieces]


def _mark_japanese_words(lines: Iterable[str]) -> Iterator[str]:
    """Pieces learnt within MeCab's words seldom straddle two bunsetsu."""
    import ipadic  # needed to learn a vocabulary, not to use one
    import MeCab

    tagger = MeCab.Tagger(f"{ipadic.MECAB_ARGS} -Owakati")
    for line in lines:
        yield " ".join(_BOUNDARY.join(tagger.parse(part).split()) for part in line.split(" "))


def learn_vocabulary(
    text: Mapping[str, Iterable[str]],
    tags: Sequence[str],
    settings: VocabularySettings,
    japanese: Collection[str] = ("ja",),
) -> Vocabulary:
    """`text` has each language's sample. Smaller ones are repeated, so that all languages weigh about the same.

    Too little text for the size asked gives a smaller vocabulary. `japanese` are the codes that stand for Japanese.
    """
    samples = [
        list(map(_with_leading_space, _mark_japanese_words(lines) if language in japanese else lines))
        for language, lines in text.items()
    ]
    largest = max(map(len, samples), default=0)
    sentences = [line for sample in samples if sample for line in sample * round(largest / len(sample))]
    if not any(map(str.strip, sentences)):
        raise InputError("there is no training text to learn a vocabulary from.")
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.Train(
            sentence_iterator=iter(sentences),
            model_writer=model,
            model_type=settings.algorithm,
            vocab_size=settings.size,
            hard_vocab_limit=False,
            character_coverage=settings.character_coverage,
            byte_fallback=True,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            add_dummy_prefix=False,
            pretokenization_delimiter=_BOUNDARY,
            max_sentence_length=1 << 20,
            num_threads=1,
            minloglevel=2,
        )
    except (RuntimeError, ValueError) as error:
        needed = re.search(r"smaller than required_chars. \d+ vs (\d+)", str(error))
        if not needed:
            raise
        raise InputError(
            f"vocabulary.size: {settings.size} is too small for this text, whose characters alone take {needed[1]}. "
            "Raise it, or lower vocabulary.character_coverage."
        ) from None
    return Vocabulary(model.getvalue(), tags)
