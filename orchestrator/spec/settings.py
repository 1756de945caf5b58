"""The spec: every setting of a sweep. Each package declares its own; this adds the sweep's."""

from dataclasses import MISSING, dataclass
from typing import Any, Literal

from ...datasets.language import Tokeniser, parse_language
from ...datasets.setting import setting
from ...datasets.settings import DataSettings, TypologySettings, VocabularySettings
from ...models.settings import DecodingSettings, ModelSettings, PretrainingSettings, TrainingSettings

Directions = str | list[str]

MAX_BASELINES = 4
CELL_SECTIONS = ("data", "vocabulary", "model", "typology", "pretraining", "training", "decoding", "scoring", "tasks")
"""The sections that may differ between cells."""


@dataclass(frozen=True)
class TaskSettings:
    train: Directions = setting(MISSING, "The directions that one model learns.")
    test: Directions | None = setting(None, "The directions scored; by default `train`. Others are zero-shot.")
    dev: Directions | None = setting(
        None, "The directions that choose the checkpoint; by default those of `train` that have dev files."
    )
    temperature: float = setting(1.0, "Directions are sampled in proportion to size^(1/temperature).", gt=0)
    pivot: str | None = setting(None, "Also translate each zero-shot direction in two steps, through this language.")


@dataclass(frozen=True)
class EmbeddingSettings:
    model: str = setting(MISSING, "A sentence-transformers model: its name on Hugging Face, or a folder.")
    revision: str | None = setting(None, "A commit, tag or branch on Hugging Face. By default the latest commit.")
    against: Literal["reference", "source"] = setting(
        "reference", "An output is set against its `reference` or `source`."
    )


@dataclass(frozen=True)
class CommandSettings:
    run: list[str] = setting(MISSING, "The program and its arguments, with [placeholders](metrics.md#a-command).")
    folder: str = setting(".", "Where it runs, from the spec's folder. Relative paths in `run` start there.")
    pattern: str | None = setting(
        None, "A regular expression whose one group is a segment's score. By default each line is a number."
    )
    version: str = setting("", "Goes into the signature. Change it to score again, as after upgrading the program.")
    lower_is_better: bool = setting(False, "It measures errors.")
    lowest: float | None = setting(None, "The least score that a segment can have.")
    highest: float | None = setting(None, "The greatest.")
    decimals: int = setting(3, "Shown in tables.", ge=0, le=10)
    timeout: float = setting(21_600.0, "Seconds after which the program is stopped, and the score fails.", gt=0)


@dataclass(frozen=True)
class ScoringSettings:
    metric: str = setting(
        "bleu",
        "The [main metric](metrics.md): `bleu`, `chrf`, `chrf++`, `ter`, `spbleu`, `ribes`, `labse`, a name from "
        "`embeddings` or `commands`, or `module:function`.",
        neutral="bleu",
    )
    also: str | list[str] = setting(
        lambda: ["chrf", "ribes"],
        "Further metrics; by default `[chrf, ribes]`. BLEU and chrF are always scored.",
        neutral=["chrf", "ribes"],
    )
    spbleu_model: str | None = setting(
        None, "The SentencePiece model of `spbleu`, from the spec's folder.", neutral=None
    )
    embeddings: dict[str, EmbeddingSettings] = setting(
        dict, "Similarities of sentence embeddings, by name.", neutral={}
    )
    commands: dict[str, CommandSettings] = setting(dict, "Programs that score each segment, by name.", neutral={})
    tokenize: Tokeniser | dict[str, Tokeniser] = setting(
        dict, "sacreBLEU's tokeniser, or one per language. By default [the language's](statistics.md#scores)."
    )
    lowercase: bool = setting(False, "Ignore case in BLEU, spBLEU, chrF, chrF++ and RIBES. TER always does.")
    detector: Literal["learnt", "langdetect"] | None = setting(
        None,
        "What tells a line's language: one `learnt` from the training text, or `langdetect`, as in the typology paper. "
        "By default `learnt`, unless `detect_among` is `all`.",
    )
    detect_among: Literal["sweep", "all"] = setting("sweep", "The languages that langdetect may answer.")

    @property
    def learns_detector(self) -> bool:
        return self.detector == "learnt" or (self.detector is None and self.detect_among == "sweep")

    def tokeniser(self, code: str) -> Tokeniser:
        if isinstance(self.tokenize, str):
            return self.tokenize
        language = parse_language(code)
        by_label: dict[str, Tokeniser] = {
            parse_language(other).label: tokeniser for other, tokeniser in self.tokenize.items()
        }
        return self.tokenize.get(code) or by_label.get(language.label) or language.tokeniser


@dataclass(frozen=True)
class CompareSettings:
    against: dict[str, Any] | list[dict[str, Any]] | None = setting(
        None,
        "Each cell is tested against the cell that differs only in having these axis values. "
        "A list gives up to four baselines. By default, the first `pretrain` and `tags`, "
        "or else the first value of each dotted axis. `{}` tests nothing.",
    )
    level: float = setting(0.05, "A better score is significant when p is below this.", gt=0, lt=1)
    resamples: int = setting(1000, "Resamples, or shuffles, of the test sentences.", ge=100, le=100_000)
    test: Literal["runs", "bootstrap", "randomisation"] = setting(
        "runs",
        "`runs` counts the test sentences and the variation between runs, and marks with †. The papers' paired "
        "`bootstrap` and approximate `randomisation` count only the sentences between single runs, and mark with `*`.",
    )


@dataclass(frozen=True)
class SearchSettings:
    space: dict[str, Any] = setting(
        dict,
        "For each `training` setting to tune: a list of choices, `{range: [low, high]}` or `{log_range: [low, high]}`.",
    )
    candidates: int = setting(12, "How many to try in each search.", ge=2, le=1000)
    per: str | list[str] = setting(list, "Axes of which each value gets a search and a winner of its own.")
    on: dict[str, Any] = setting(
        dict, "Axis values of the cell to tune on. By default, the first that a search serves."
    )
    rungs: int = setting(3, "Budgets, each three times the last and ending in a whole training.", ge=1, le=5)
    at_once: int = setting(4, "The most candidates that train at a time. With 1, a search repeats exactly.", ge=1)
    seed: int = setting(1, "Seed of Optuna's sampler.", ge=0, lt=2**32)


@dataclass(frozen=True)
class Override:
    where: dict[str, Any] = setting(MISSING, "Axis values, or lists of them, that a cell must all match.")
    set: dict[str, Any] = setting(MISSING, "Dotted settings for those cells. Later overrides win.")


Figures = float | str | list[float | str]


@dataclass(frozen=True)
class PublishedScores:
    where: dict[str, Any] = setting(MISSING, "Axis values, `direction` and `test_set`. One of them may be a list.")
    bleu: Figures | None = setting(None, "A score, or one for each value of that list. `15.6†` was significant.")
    off_target: Figures | None = setting(None, "Likewise, in percent.")


@dataclass(frozen=True)
class PublishedSettings:
    source: str = setting("", "The paper and table.")
    test_set: str | None = setting(None, "The test set that the scores are on, where a pair has several.")
    differences: list[str] = setting(list, "What differs from the paper, or is unknown. Printed under the tables.")
    scores: list[PublishedScores] = setting(list, "The paper's numbers.")


@dataclass(frozen=True)
class ResourceSettings:
    cpus: int = setting(1, "Cores, and so threads, for each trial.", ge=1)
    gpus: float | None = setting(None, "GPUs for each trial: by default 1 if Ray has any, else 0.", ge=0, le=1)
    gpu_memory: float | None = setting(
        None, "Gigabytes on the smallest card. Trials then share a card, up to eight, by their estimated memory.", gt=0
    )
    pretraining_workers: int = setting(1, "Processes that share each pre-training's batches, with a GPU each.", ge=1)
    micro_batch_tokens: int | None = setting(
        None, "Accumulate gradients over passes of at most this many tokens.", ge=1
    )
    fast_gpu: bool = setting(True, "On a GPU, take the [fast path](gpu.md) if it passes its check there.")
    checkpoint_seconds: float = setting(180.0, "A training that is interrupted loses at most this much work.", ge=0)


@dataclass(frozen=True)
class TrackingSettings:
    uri: str | None = setting(
        None, "MLflow's tracking URI. By default `MLFLOW_TRACKING_URI`, or else SQLite in the output folder."
    )


@dataclass(frozen=True, kw_only=True)
class Spec:
    name: str = setting(MISSING, "Names the report and the MLflow experiment.", min_length=1, max_length=100)
    sweep: dict[str, Any] = setting(MISSING, "The grid: a list of values for each axis.")
    exclude: list[dict[str, Any]] = setting(list, "Leaves out the cells that match any of these sets of axis values.")
    overrides: list[Override] = setting(list, "Settings for some cells only.")
    tasks: dict[str, TaskSettings] = setting(dict, "Models of several directions, by name.")
    data: DataSettings = setting(MISSING, "The text.")
    vocabulary: VocabularySettings = setting(VocabularySettings, "The joint SentencePiece vocabulary.")
    model: ModelSettings = setting(ModelSettings, "The Transformer.")
    typology: TypologySettings = setting(TypologySettings, "The features behind Typ-insert's tags.")
    pretraining: PretrainingSettings = setting(PretrainingSettings, "Training on monolingual text.")
    training: TrainingSettings = setting(TrainingSettings, "Training, or fine-tuning, on parallel text.")
    decoding: DecodingSettings = setting(DecodingSettings, "How outputs are [searched for](decoding.md).")
    scoring: ScoringSettings = setting(ScoringSettings, "[Metrics](metrics.md), and the off-target rate.")
    search: SearchSettings = setting(SearchSettings, "Tuning on dev, before the grid is trained.")
    compare: CompareSettings = setting(CompareSettings, "The significance test.")
    published: PublishedSettings = setting(PublishedSettings, "Numbers to show beside this sweep's.")
    resources: ResourceSettings = setting(ResourceSettings, "What each trial asks of Ray.")
    tracking: TrackingSettings = setting(TrackingSettings, "MLflow.")


def as_list(value: Any) -> list[Any]:
    """Wherever a spec takes a list, it takes a single value too."""
    return value if isinstance(value, list) else [] if value is None else [value]
