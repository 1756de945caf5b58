"""How each measure is written in a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..metrics.metric import Scale
from ..results.rows import Row, Scored
from .document import Value


@dataclass(frozen=True)
class Measure[R: Scored]:
    title: str
    show: Callable[[R], Value]
    number: Callable[[R], float | None] | None = None
    """Of a measure that has a best value, and a mean."""
    sign: int = 1
    """Negative if less is better."""
    decimals: int = 1
    tested: bool = False
    """It shows the outcome of a significance test."""
    of_model: bool = False
    """It has one value for a model, whatever that is tested on."""

    def of(self, row: R) -> float | None:
        return self.number and self.number(row)

    def best(self, rivals: Sequence[R]) -> list[bool]:
        """Whether each reads best as it is printed. A tie of all marks none."""
        shown = [round(self.sign * (self.of(row) or 0), self.decimals) for row in rivals]
        return [value == max(shown) > min(shown) for value in shown]


def _absent(row: Scored) -> Value:
    return Value("n/a" if row.status == "done" else row.status)


def _number(row: Scored, value: float | None, decimals: int) -> Value:
    return _absent(row) if value is None else Value(f"{value:.{decimals}f}")


def _score(scale: Scale, decimals: int, marks: str, row: Scored) -> Value:
    tests = row.verdict.comparisons if scale.name == row.metric else []
    earned = "".join(mark for mark, test in zip(marks, tests, strict=False) if test and test.significant)
    after = []
    if (estimate := row.estimates.get(scale.name)) and estimate.deviation is not None:
        after.append(f"±{estimate.deviation:.{decimals}f}")
    if (published := row.published.scores.get(scale.name)) is not None:
        after.append(f"[{published:.{decimals}f}{'†' if row.published.significant else ''}]")
    return replace(_number(row, row.scores[scale.name], decimals), marks=earned, after=" ".join(after))


def _interval(decimals: int, row: Scored) -> Value:
    ends = row.verdict.interval
    return Value(" to ".join(f"{end:.{decimals}f}" for end in ends)) if ends else _absent(row)


def _gain(decimals: int, number: int, row: Scored) -> Value:
    if not (test := row.verdict.comparisons[number]):
        return Value("")
    if test.unmeasured:  # so that its interval is too narrow
        return Value(f"{test.gain:+z.{decimals}f}")
    low, high = test.gain_interval
    return Value(f"{test.gain:+z.{decimals}f}", after=f"({low:+z.{decimals}f} to {high:+z.{decimals}f})")


def probability(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _p_value(number: int, mark: str, row: Scored) -> Value:
    if not (test := row.verdict.comparisons[number]):
        return Value("")
    if test.unmeasured:
        return Value("n/a")
    return Value(probability(test.p_value), mark if test.significant else "", f"({probability(test.p_holm)})")


def _off_target(row: Row) -> Value:
    after = []
    if row.off_target is not None and row.reference_off_target is not None:
        after.append(f"({row.reference_off_target:.1f})")
    if row.published.off_target is not None:
        after.append(f"[{row.published.off_target}]")
    return replace(_number(row, row.off_target, 1), after=" ".join(after))


def _precisions(row: Scored) -> Value:
    if not (precisions := row.details.get("precisions")):
        return _absent(row)
    return Value("/".join(f"{share:.1f}" for share in precisions), after=f"({row.details['length_ratio']:.2f})")


def _dev_accuracy(row: Row) -> Value:
    return _number(row, row.training and row.training.dev_accuracy, 1)


def _dev_score(scale: Scale, row: Row) -> Value:
    return _number(row, row.dev_scores[scale.name], scale.decimals) if row.dev_scores else Value("")


def _of_metric(scale: Scale, decimals: int, marks: str) -> list[Measure[Any]]:
    show = partial(_score, scale, decimals, marks)
    return [Measure(scale.title, show, lambda row: row.scores[scale.name], scale.sign, decimals, bool(marks))]


def score_measures(
    metrics: Sequence[Scale], baselines: Sequence[str], marks: str, finer: Sequence[str]
) -> dict[str, list[Measure[Any]]]:
    """By the names that `--metric` takes. Each baseline has one of the `marks`. `finer` metrics get another decimal."""
    (main, *others), numbered = metrics, list(enumerate(baselines))
    decimals = {scale.name: scale.decimals + (scale.name in finer) for scale in metrics}
    gain = partial(_gain, decimals[main.name])
    return {
        main.name: _of_metric(main, decimals[main.name], marks),
        "p": [
            Measure(f"p against {name} (Holm's)", partial(_p_value, n, marks[n]), tested=True) for n, name in numbered
        ],
        "gain": [Measure(f"Gain over {name} (95% interval)", partial(gain, n), tested=True) for n, name in numbered],
        "interval": [Measure(f"95% interval of {main.title}", partial(_interval, decimals[main.name]))],
        **{scale.name: _of_metric(scale, decimals[scale.name], marks="") for scale in others},
        "precisions": [Measure("1- to 4-gram precision (length ratio)", _precisions)],
    }


def cell_measures(main: Scale) -> dict[str, list[Measure[Row]]]:
    """Those that only a sweep has."""
    off_target = Measure[Row]("Off-target % (the references' own rate)", _off_target, lambda row: row.off_target, -1)
    dev = Measure[Row](
        f"Dev {main.title}",
        partial(_dev_score, main),
        lambda row: row.dev_scores.get(main.name),
        main.sign,
        main.decimals,
    )
    return {"off_target": [off_target], "dev": [dev, Measure("Dev token accuracy", _dev_accuracy, of_model=True)]}
