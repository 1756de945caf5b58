"""A sweep's figures. Each is drawn only if the sweep has something to show in it."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from statistics import fmean
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.patches import Patch

from ..results.results import Results
from ..results.rows import Row
from .document import Picture
from .layout import CONDITIONS, differing, grouped, label, named_task

MAX_PANELS, PANELS_ACROSS = 24, 4
_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic")
_PALETTE = [matplotlib.colormaps["tab20"](index) for index in (*range(0, 20, 2), *range(1, 20, 2))]


@contextmanager
def _style() -> Iterator[None]:
    installed = set(fontManager.get_font_names())
    style: Any = {
        "text.parse_math": False,  # a name with dollar signs stays text
        "font.family": [name for name in _FONTS if name in installed],
        "font.size": 9,
        "axes.titlesize": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "mtsweep",
        "pdf.fonttype": 42,
    }
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _panels(titles: Sequence[str], width: float = 3.0, height: float = 2.5) -> tuple[Figure, list[Axes]]:
    count = min(len(titles), MAX_PANELS)
    across = min(count, PANELS_ACROSS if width < 4 else 2)
    down = -(-count // across)
    figure = Figure(figsize=(width * across + 1.6, height * down), layout="constrained")
    if count < len(titles):
        figure.suptitle(f"The first {count} of {len(titles)}")
    return figure, [figure.add_subplot(down, across, place + 1, title=titles[place]) for place in range(count)]


class _Colours(dict[str, Any]):
    """The same colour for a name in every panel."""

    def __missing__(self, name: str) -> Any:
        return self.setdefault(name, _PALETTE[len(self) % len(_PALETTE)])

    def legend(self, figure: Figure, title: str) -> Figure:
        patches = [Patch(color=colour) for colour in self.values()]
        columns = max(1, -(-len(self) // int(4.5 * figure.get_figheight() - 1)))  # lines to an inch, less the title
        figure.set_figwidth(figure.get_figwidth() + 1.6 * (columns - 1))
        figure.legend(patches, list(self), loc="outside right upper", title=title, frameon=False, ncols=columns)
        return figure


def _system_axes(results: Results, rows: Sequence[Row]) -> list[str]:
    axes = [axis for axis in results.plan.axes if axis not in (*CONDITIONS, *results.seed_axes)]
    return differing(rows, axes) or ["pretrain"]


def _title(row: Row, *axes: str) -> str:
    parts = [
        named_task(row) if "direction" in axes else row.axes["task"],
        label(row, [axis for axis in axes if axis != "size"], " "),
    ]
    if "size" in axes and row.axes["size"] != "all":
        parts.append(f"size {row.axes['size']}")
    if "test_set" in axes:
        parts.append(row.route)
    if row.synthetic:
        parts.append("synthetic text")
    return ", ".join(filter(None, parts))


def _scored(results: Results) -> list[Row]:
    return [row for row in results.table() if row.status == "done" and row.references]


def _size(results: Results) -> Figure | None:
    panels = grouped(_scored(results), lambda row: _title(row, "direction", "test_set"))
    if not (panels := {title: rows for title, rows in panels.items() if differing(rows, ["size"])}):
        return None
    systems = _system_axes(results, [row for rows in panels.values() for row in rows])
    (figure, axes), colours = _panels(list(panels), 3.4, 2.9), _Colours()
    for panel, rows in zip(axes, panels.values(), strict=False):
        pairs = {row.axes["size"]: fmean(row.training.pairs.values()) for row in rows if row.training}
        lines = grouped(sorted(rows, key=lambda row: pairs[row.axes["size"]]), lambda row: label(row, systems))
        span = max(pairs.values()) / min(pairs.values())
        for number, (name, members) in enumerate(lines.items()):
            x = [
                pairs[row.axes["size"]] * span ** (0.015 * (number - (len(lines) - 1) / 2)) for row in members
            ]  # bars apart
            panel.plot(
                x, np.array([row.score for row in members]), "o-", color=colours[name], markersize=3, linewidth=1.2
            )
            low, high = zip(*(row.verdict.interval or () for row in members), strict=True)
            panel.vlines(x, low, high, color=colours[name], linewidth=1)
        panel.set(xscale="log", xlabel="training pairs", ylabel=results.main.title)
        panel.set_xticks(list(pairs.values()), list(pairs))
        panel.minorticks_off()
    return colours.legend(figure, ", ".join(systems))


def _curves(results: Results) -> Figure | None:
    trained = {result.cell.training: result for result in results.all if result.row.training}
    if not trained:
        return None
    systems = _system_axes(results, [result.row for result in trained.values()])
    panels = grouped(trained.values(), lambda result: _title(result.row, "size"))
    (figure, axes), colours = _panels(list(panels)), _Colours()
    for panel, members in zip(axes, panels.values(), strict=False):
        for result in members:
            colour, curve = colours[label(result.row, systems)], results.sweep[result.cell.training].curve
            for name, style in (("train_loss", ":"), ("dev_loss", ".-")):
                steps, losses = zip(*((point["step"], point[name]) for point in curve if name in point), strict=True)
                panel.plot(steps, losses, style, color=colour, linewidth=1)
        panel.set(xlabel="step", ylabel="dev loss (dotted: training)")
    return colours.legend(figure, ", ".join(systems))


def _multilingual(results: Results) -> list[Row]:
    tasks = grouped(_scored(results), lambda row: row.axes["task"]).values()
    return [row for rows in tasks if differing(rows, ["direction"]) for row in rows]


def _heat_map(results: Results) -> Figure | None:
    if not (panels := grouped(_multilingual(results), lambda row: _title(row, "size"))):
        return None
    grids = []
    for rows in panels.values():
        systems = _system_axes(results, rows)
        cells = {
            (f"{label(row, ('direction', 'test_set'), ' ')} {row.route}".rstrip(), label(row, systems)): row.score
            for row in sorted(rows, key=lambda row: (bool(row.pivot), row.zero_shot))
        }
        grids.append((cells, *(list(dict.fromkeys(names)) for names in zip(*cells, strict=True))))
    tallest, widest = (max(len(grid[side]) for grid in grids) for side in (1, 2))
    figure, axes = _panels(list(panels), 1 + 0.55 * widest, 1.5 + 0.24 * tallest)
    for panel, (cells, down, across) in zip(axes, grids, strict=False):
        scores = np.array([[cells.get((left, top), np.nan) for top in across] for left in down])
        mesh = panel.pcolormesh(
            np.arange(len(across)), np.arange(len(down)), scores, cmap="Blues", vmin=results.main.lowest
        )
        panel.invert_yaxis()
        panel.set_xticks(range(len(across)), across, rotation=35, ha="right")
        panel.set_yticks(range(len(down)), down)
        for (left, top), score in cells.items():
            ink = "white" if score > 0.6 * np.nanmax(scores) else "black"
            panel.text(
                across.index(top),
                down.index(left),
                f"{score:.{results.main.decimals}f}",
                ha="center",
                va="center",
                color=ink,
            )
        figure.colorbar(mesh, label=results.main.title)
    return figure


def _off_target(results: Results) -> Figure | None:
    rows = [row for row in _multilingual(results) if row.off_target is not None and not row.pivot]
    if not rows:
        return None
    rows.sort(key=lambda row: not row.zero_shot)
    panels, systems = (
        grouped(rows, lambda row: _title(row, "direction", "test_set", "size")),
        _system_axes(results, rows),
    )
    (figure, axes), colours = _panels(list(panels), 3.2, 1 + 0.2 * max(map(len, panels.values()))), _Colours()
    for panel, members in zip(axes, panels.values(), strict=False):
        bars = {label(row, systems): row.languages.languages for row in members if row.languages}
        references = members[0].reference_languages
        assert references
        bars["references"], target = references.languages, references.target
        left = np.zeros(len(bars))
        for language in sorted({language for counts in bars.values() for language in counts} - {target}):
            shares = [100 * counts.get(language, 0) / sum(counts.values()) for counts in bars.values()]
            panel.barh(range(len(bars)), shares, left=left, color=colours[language])
            left = left + shares
        panel.set_yticks(range(len(bars)), list(bars))
        panel.set(xlabel="% of lines", ylim=(len(bars) - 0.5, -0.5))
        if panel is not axes[0]:
            panel.sharex(axes[0])
    axes[0].set_xlim(0, max(1, *(max(row.off_target or 0, row.reference_off_target or 0) for row in rows)))
    return colours.legend(figure, "language")


FIGURES: dict[str, tuple[str, Callable[[Results], Figure | None]]] = {
    "size": ("{} against size, with 95% intervals", _size),
    "heat-map": ("{} by direction and system", _heat_map),
    "off-target": ("The language of the off-target lines", _off_target),
    "curves": ("Learning curves", _curves),
}


@lru_cache(1)
def figure_files(results: Results, kinds: tuple[str, ...]) -> dict[str, bytes]:
    """By file name. `kinds` are suffixes, such as pdf and svg."""
    files = {}
    with _style():
        for name, (_, draw) in FIGURES.items():
            figure = draw(results)
            for kind in kinds if figure else ():
                assert figure
                undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
                figure.savefig(content := io.BytesIO(), format=kind, dpi=150, metadata=undated)
                files[f"{name}.{kind}"] = content.getvalue()
    return files


def pictures(results: Results) -> list[Picture]:
    files = figure_files(results, ("svg",))
    return [
        Picture(FIGURES[name.removesuffix(".svg")][0].format(results.main.title), svg) for name, svg in files.items()
    ]
