"""Settings of the text: where it lies, how it is cleaned, and its vocabulary."""

from dataclasses import MISSING, dataclass
from typing import Any, Literal

from .bunsetsu.knp_settings import KnpSettings
from .setting import setting

Format = Literal["text", "verbatim", "aspec", "iwslt", "wmt", "tmx", "tsv", "csv", "json", "jsonl", "parquet"]
Files = str | list[Any] | dict[str, Any]
"""A file's name, the mapping of a `Source`, or a list of these."""


@dataclass(frozen=True, kw_only=True)
class FormatSettings:
    format: Format | None = setting(
        None, "By default, recognised from the file's name or content. `verbatim` is `text` with no check of its marks."
    )
    encoding: str | dict[str, str] | None = setting(
        None, "Such as `euc-jp`, `cp932` or `utf-16`, or one for each language. By default UTF-8."
    )
    columns: dict[str, int | str] | None = setting(
        None, "Each language's column, by name or from 1; or its JSON key, or its code in TMX. By default, its code."
    )
    header: bool | None = setting(
        None, "With numbered columns: the first row is no sentence. By default, if it reads like column names."
    )
    translator: str | None = setting(None, "Whose references to take, where WMT's XML has several.")
    titles: bool | None = setting(None, "Take each talk's title and description in `train.tags` as sentences too.")


@dataclass(frozen=True, kw_only=True)
class Source(FormatSettings):
    path: str | list[str] | dict[str, str] = setting(
        MISSING, "A name, a glob or a URL; or a list of them; or one for each language."
    )
    sha256: str | dict[str, str] | None = setting(None, "The file's checksum, or each language's. A URL needs it.")
    evaluation_only: bool = setting(False, "For a test set: report its overlap, but leave the training text as it is.")
    references: dict[str, str | list[str]] = setting(
        dict, "For a test set: by language, files with further references, line for line."
    )


@dataclass(frozen=True, kw_only=True)
class PairSettings(FormatSettings):
    train: Files | None = setting(None, "Training [files](data.md#naming-files).")
    dev: Files | None = setting(None, "Files that choose the checkpoint.")
    test: Files | None = setting(None, "Files that are translated and scored, or several sets of them by name.")
    slice: tuple[int, int] | None = setting(
        None, "`[start, stop]`: use only these training lines, counted from 0, `stop` excluded."
    )
    cap: int | str | None = setting(None, "Sample at most this many training pairs, whatever the `size`.")


@dataclass(frozen=True)
class DataSettings:
    parallel: dict[str, PairSettings] = setting(dict, "Corpora by language pair. `ja-en` also serves en-ja.")
    monolingual: dict[str, Files] = setting(dict, "Pre-training text by language.")
    monolingual_lines: int | str = setting("all", "Read only the first so many lines of each language, as in `22M`.")
    root: str = setting(".", "The folder, relative to the spec, or the URL that file names start from.")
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


@dataclass(frozen=True)
class TypologySettings:
    features: str = setting("syntax_wals", "A [feature set](methods.md#language-tags), or several joined by `+`.")
    shuffled: bool = setting(False, "A control: each language's values are put in a random order, by the cell's seed.")
