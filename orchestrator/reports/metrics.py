"""How each metric is written in a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..evidence.comparisons import Row
from .document import MARKS, Value


@dataclass(frozen=True)
class Metric:
    title: str
    show: Callable[[Row], Value]
    field: str | None = None
    """Of a metric that has a best value, and a mean."""
    sign: int = 1
    """Negative if less is better."""
    decimals: int = 1
    tested: bool = False
    """It shows the outcome of a significance test."""
    of_model: bool = False
    """It has one value for a model, whatever that is tested on."""

    def best(self, rivals: Sequence[Row]) -> list[bool]:
        """Whether each reads best as it is printed. A tie of all marks none."""
        shown = [round(self.sign * row[self.field], self.decimals) if self.field else 0 for row in rivals]
        return [own == max(shown) > min(shown) for own in shown]


def _absent(row: Row) -> Value:
    return Value("n/a" if (status := row.get("status", "done")) == "done" else status)


def _number(name: str, decimals: int, row: Row) -> Value:
    return _absent(row) if row[name] is None else Value(f"{row[name]:.{decimals}f}")


def _bleu(decimals: int, row: Row) -> Value:
    marks = "".join(mark for mark, test in zip(MARKS, row["comparisons"], strict=False) if test and test["significant"])
    after = []
    if row["bleu_deviation"] is not None:
        after.append(f"±{row['bleu_deviation']:.{decimals}f}")
    if row.get("published_bleu") is not None:
        after.append(f"[{row['published_bleu']:.{decimals}f}{'†' * row['published_significant']}]")
    return replace(_number("bleu", decimals, row), marks=marks, after=" ".join(after))


def _interval(decimals: int, row: Row) -> Value:
    ends = row["bleu_interval"]
    return Value(" to ".join(f"{end:.{decimals}f}" for end in ends)) if ends else _absent(row)


def _gain(decimals: int, number: int, row: Row) -> Value:
    if not (test := row["comparisons"][number]):
        return Value("")
    low, high = test["gain_interval"]
    return Value(f"{test['gain']:+z.{decimals}f}", after=f"({low:+z.{decimals}f} to {high:+z.{decimals}f})")


def _probability(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _p_value(number: int, row: Row) -> Value:
    if not (test := row["comparisons"][number]):
        return Value("")
    return Value(
        _probability(test["p_value"]), MARKS[number] * test["significant"], f"({_probability(test['p_holm'])})"
    )


def _off_target(row: Row) -> Value:
    after = (
        [f"({row['reference_off_target']:.1f})"] if None not in (row["off_target"], row["reference_off_target"]) else []
    )
    after += [] if row["published_off_target"] is None else [f"[{row['published_off_target']}]"]
    return replace(_number("off_target", 1, row), after=" ".join(after))


def _precisions(row: Row) -> Value:
    if not row["precisions"]:
        return _absent(row)
    return Value("/".join(f"{share:.1f}" for share in row["precisions"]), after=f"({row['length_ratio']:.2f})")


def _plain(title: str, field: str, decimals: int) -> list[Metric]:
    return [Metric(title, partial(_number, field, decimals), field, decimals=decimals)]


def metrics(baselines: Sequence[str], decimals: int) -> dict[str, list[Metric]]:
    """By the names that `--metric` takes. `decimals` are BLEU's."""
    numbered = list(enumerate(baselines))
    return {
        "bleu": [Metric("BLEU", partial(_bleu, decimals), "bleu", decimals=decimals, tested=True)],
        "p": [
            Metric(f"p against {name} (Holm's)", partial(_p_value, number), tested=True) for number, name in numbered
        ],
        "gain": [
            Metric(f"Gain over {name} (95% interval)", partial(_gain, decimals, number), tested=True)
            for number, name in numbered
        ],
        "interval": [Metric("95% interval of BLEU", partial(_interval, decimals))],
        "chrf": _plain("chrF", "chrf", 1),
        "ribes": _plain("RIBES", "ribes", 3),
        "off_target": [Metric("Off-target % (the references' own rate)", _off_target, "off_target", -1)],
        "precisions": [Metric("1- to 4-gram precision (length ratio)", _precisions)],
        "dev": [Metric("Dev token accuracy", partial(_number, "dev_accuracy", 1), of_model=True)],
    }
