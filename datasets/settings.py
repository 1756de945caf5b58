"""Settings of the text: where it lies, how it is cleaned, and its vocabulary."""

from dataclasses import dataclass
from typing import Literal

from .bunsetsu.knp_settings import KnpSettings
from .setting import setting

Files = str | list[str]


@dataclass(frozen=True)
class PairSettings:
    train: Files | None = setting(None, "Training files. `{lang}` stands for each side's language; a list is joined.")
    dev: Files | None = setting(None, "Files that choose the checkpoint.")
    test: Files | None = setting(None, "Files that are translated and scored.")
    slice: tuple[int, int] | None = setting(
        None, "`[start, stop]`: use only these training lines, counted from 0, `stop` excluded."
    )
    cap: int | None = setting(None, "Sample at most this many training pairs, whatever the `size`.", ge=1)


@dataclass(frozen=True)
class DataSettings:
    parallel: dict[str, PairSettings] = setting(dict, "Corpora by language pair. `ja-en` also serves en-ja.")
    monolingual: dict[str, Files] = setting(dict, "Pre-training text by language.")
    root: str = setting(".", "The folder that file names start from, itself relative to the spec.")
    max_characters: int = setting(1000, "Drop training lines, or pairs, with a longer side.", ge=1, le=10_000)
    keep_overlap: bool = setting(False, "Keep training and monolingual sentences that also occur in dev or test.")
    sample_seed: int = setting(1, "Seed of the `size` samples.", ge=0)
    parser: Literal["builtin", "knp"] = setting("builtin", "What finds the bunsetsu of Japanese monolingual text.")
    knp: KnpSettings = setting(KnpSettings, "How to run KNP.")
    max_unparsed: float = setting(0.05, "Stop if a larger share of the sentences cannot be parsed.", ge=0, le=1)
    synthetic: bool = setting(False, "The text is generated: say so wherever its scores appear.")


@dataclass(frozen=True)
class VocabularySettings:
    size: int = setting(8000, "Pieces, shared by all languages; fewer if the text is small.", ge=300, le=1_000_000)
    algorithm: Literal["bpe", "unigram"] = setting("bpe", "SentencePiece's algorithm.")
    character_coverage: float = setting(0.9995, "Rarer characters are spelt in bytes.", ge=0.98, le=1)
    lines_per_language: int = setting(200_000, "Learn from a random sample of at most this many lines.", ge=1)
    learn_from: Literal["all", "sample"] = setting(
        "all", "`all` training and monolingual text, or only the cell's own training `sample`."
    )
