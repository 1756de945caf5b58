"""Reports in every format, on one sweep with seeds, sizes, two baselines and a pivot."""

import csv
import io
import json
import re
import shutil
import statistics
import subprocess
from types import SimpleNamespace

import pytest
from browsing import browser_page
from sacrebleu import BLEU
from sweeps import run_in_process, shown

from mtsweep.datasets.errors import InputError
from mtsweep.datasets.text import stored_lines, write_lines
from mtsweep.models.settings import DecodingSettings
from mtsweep.orchestrator import api
from mtsweep.orchestrator.metrics.bleu import Bleu, sentence_bleu
from mtsweep.orchestrator.planning.planner import plan_sweep
from mtsweep.orchestrator.reports import figures
from mtsweep.orchestrator.results.results import Results
from mtsweep.orchestrator.tracking.tracked_runs import tracked_runs

NAME = r"=1+1 <script>alert(1)</script> \input{x} $a_b$ #50% 日本語 мир & [x]"
TASK = r"@$\frac$<i>多</i>"
MARKUP = "<img src=x onerror=alert(1)>  Привет"
CHANGES = {
    "name": NAME,
    "tasks": {TASK: {"train": ["ja-en", "en-it", "en-ja"], "test": ["en-it", "ja-it"], "pivot": "en"}},
    "sweep": {
        "task": ["ja-en", TASK],
        "pretrain": ["none", "MASS"],
        "size": [50, "all"],
        "training.max_steps": [2, 70],
        "seed": [1, 2],
    },
    "exclude": [{"task": TASK, "size": 50}, {"task": TASK, "seed": 2}, {"training.max_steps": 2, "pretrain": "MASS"}],
    "compare.against": [{"pretrain": "none", "training.max_steps": 2}, {"pretrain": "none"}],
    "decoding.beam": 1,
    "compare.test": "runs",
}


@pytest.fixture(scope="module")
def sweep(tmp_path_factory, write_sweep):
    spec = write_sweep(folder := tmp_path_factory.mktemp("reports"))
    write_lines(folder / "test.ja", [f"{line}{MARKUP}" for line in stored_lines(folder / "test.ja")])
    state = run_in_process(plan_sweep(spec, folder / "out", CHANGES))
    return SimpleNamespace(
        spec=spec, out=folder / "out", state=state, rows=json.loads(api.report(folder / "out", "json"))
    )


def tables(markdown):
    """{title: {(row label, column label): text}}"""
    found = {}
    for title, body in re.findall(r"## (.*)\n\n((?:\|.*\n)+)", markdown):
        header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in body.splitlines())
        assert title not in found
        found[title] = {(row[0], top): cell for row in rows for top, cell in zip(header[1:], row[1:], strict=True)}
    return found


def chosen(rows, **axes):
    return [row for row in rows if all(row[axis.replace("steps", "training.max_steps")] == axes[axis] for axis in axes)]


def test_a_table_has_the_mean_and_deviation_of_the_seeds(sweep):
    report = api.report(sweep.out)
    runs = chosen(sweep.rows, task="ja-en", pretrain="none", size="all", steps=70)
    scores = [row["bleu"] for row in runs]
    assert len(set(scores)) == 2
    cell = tables(report)["BLEU"]["none, 70", "ja-en all"]
    mark = "†" if runs[0]["over_seeds"]["significant"] else ""
    assert cell.replace("**", "") == f"{statistics.mean(scores):.1f}{mark} ±{statistics.stdev(scores):.1f}"
    assert runs[0]["over_seeds"]["comparisons"][0]["test"] == "runs"
    assert "† Higher BLEU than with pretrain=none training.max_steps=2," in report
    assert "No † where it is unknown how much runs and pre-trainings vary" in report  # one task has one seed


def test_the_best_of_each_condition_is_bold_whatever_the_layout(sweep):
    means = api.load_results(sweep.out, means=True).query("task == 'ja-en'")
    best = {f"{score:.1f}" for score in means.groupby("size").bleu.max()}
    for layout in ({}, {"rows": "size"}, {"columns": "pretrain"}):
        shown = tables(api.report(sweep.out, metrics="bleu", **layout))
        cells = " ".join(cell for title, table in shown.items() if "task" not in title for cell in table.values())
        assert set(re.findall(r"\*\*(.*?)\*\*", cells)) == best


@pytest.mark.parametrize("rows", ["seed", "seed,task", "seed,direction,size"])
@pytest.mark.parametrize("columns", [(), "pretrain"])
def test_no_layout_loses_a_result(sweep, rows, columns):
    shown = tables(api.report(sweep.out, rows=rows, columns=columns, metrics="ribes"))
    cells = [cell.strip("*") for table in shown.values() for (_, top), cell in table.items() if cell and top != "mean"]
    assert sorted(cells) == sorted(f"{row['ribes']:.3f}" for row in sweep.rows)


def test_a_model_from_scratch_counts_once_under_several_pretraining_seeds(run_here):
    grid = {"task": "ja-en", "pretrain": ["none", "MASS"], "size": 50, "pretraining.seed": [1, 2], "seed": [1, 2]}
    state, _ = run_here({"sweep": grid, "decoding.beam": 1})
    assert [(row.verdict.runs, row.pretrainings) for row in Results(state).table()] == [(2, 0), (4, 2)]
    report = api.report(state.store.out)
    assert "One and the same" not in report

    state, _ = run_here({"sweep": grid, "decoding.beam": 2}, only={"pretraining.seed": 1})
    run_here({"sweep": grid, "decoding.beam": 2}, only={"seed": 1})
    assert "(3 of 4 seeds)" in api.report(state.store.out, metrics="chrf")
    first, second, third = api.load_results(state.store.out).query("pretrain == 'MASS'").chrf.dropna()
    assert Results(shown(state.store.out)).table()[1].scores["chrf"] == pytest.approx(
        ((first + third) / 2 + second) / 2
    )


def test_default_values_and_other_references_are_told_apart(run_here):
    grid = {"task": "ja-en", "size": 50, "model.width": [None, 16], "model.feed_forward": [None, 16]}
    out = run_here({"sweep": grid, "decoding.beam": 1})[0].store.out
    assert {left for left, _ in tables(api.report(out, metrics="chrf"))["chrF"]} == {
        "default, default",
        "default, 16",
        "16, default",
        "16, 16",
    }
    assert len(tables(api.report(out, rows="size", columns="direction", metrics="chrf"))) == 4
    assert api.load_results(out).model.notna().all()

    run_here(
        {
            "sweep": {"task": "ja-en", "size": 50, "data.parallel.ja-en.test": ["test.{lang}", "mono.{lang}"]},
            "data.keep_overlap": True,
        }
    )
    assert "**" not in api.report(out)


def test_examples_are_ranked_by_sacrebleus_sentence_bleu():
    pairs = [("fast", "veloce"), ("", "veloce"), ("veloce", "veloce"), ("a b x d", "a b c d e"), ("x y z", "a b c")]
    metric = BLEU(smooth_method="add-k", effective_order=True)
    outputs, references = zip(*pairs, strict=True)
    expected = [metric.sentence_score(line, [reference]).score for line, reference in pairs]
    assert sentence_bleu(Bleu().measure(outputs, [references]).statistics) == pytest.approx(expected)


def test_a_models_dev_score_is_not_given_to_each_direction(sweep):
    shown = api.report(sweep.out, metrics=["dev"]).partition("\n- ")[0]
    scores, _, shown = shown.partition("## Dev token accuracy")
    assert ("en-it" in scores, "ja-it" in scores) == (True, False)
    assert "| ja-en" in shown
    assert "| all its dev text" in shown
    assert not any(words in shown for words in ("en-it", "ja-it", "zero-shot", "through"))


@pytest.mark.parametrize(("metric", "explained"), [("bleu", True), ("gain", True), ("chrf", False), ("dev", False)])
def test_the_test_is_explained_only_under_a_table_that_shows_it(sweep, metric, explained):
    assert ("with p below" in api.report(sweep.out, metrics=[metric])) == explained


@pytest.mark.parametrize(("names", "inches"), [(3, 1.2), (11, 2.5), (40, 2.5), (40, 1.4)])
def test_a_long_legend_stays_inside_its_figure(names, inches):
    with figures._style():
        (figure, _), colours = figures._panels(["a panel"], height=inches), figures._Colours()
        colours.update({f"MASS+JASS {number}": "black" for number in range(names)})
        colours.legend(figure, "pretrain").draw_without_rendering()
    assert all(figure.bbox.contains(*corner) for corner in figure.legends[0].get_window_extent().corners())


def test_pivoting_is_two_translations_and_stands_apart(sweep):
    direct, through = chosen(sweep.rows, direction="ja-it", pretrain="none", steps=70)
    assert (direct["pivot"], through["pivot"]) == (None, "en")
    translator = api.Translator(sweep.out / through["model"], DecodingSettings(beam=1))
    english = translator.translate(stored_lines(sweep.spec.with_name("test.ja")), "en")
    assert translator.translate(english, "it") == stored_lines(sweep.out / through["hypotheses"])
    by_task = tables(api.report(sweep.out, rows="task", columns="pretrain", metrics="bleu"))
    assert all("direction ja-it" in title for title in by_task if "zero-shot" in title)
    titles = [title.rpartition(", ")[2] for title in tables(api.report(sweep.out, metrics="bleu"))]
    assert titles[-2:] == ["zero-shot", "through en"]
    (run,) = (run for run in tracked_runs(Results(sweep.state)) if run.tags.get("mtsweep.model") == direct["model"])
    assert (run.metrics["bleu_zero_shot"], run.metrics["bleu/ja-it/through-en"]) == (direct["bleu"], through["bleu"])


def test_csv_and_the_data_frame_have_every_digit_and_no_formula(sweep):
    records = list(csv.DictReader(io.StringIO(api.report(sweep.out, "csv"))))
    frame = api.load_results(sweep.out)
    assert [float(row["bleu"]) for row in records] == list(frame.bleu) == [row["bleu"] for row in sweep.rows]
    assert list(frame.bleu_interval_low) == [row["bleu_interval"][0] for row in sweep.rows]
    assert {row["task"] for row in records} == {"ja-en", f"'{TASK}"}
    laid_out = list(csv.reader(io.StringIO(api.report(sweep.out, "csv", rows="task"))))
    assert f"'{TASK}" in (line[0] for line in laid_out if line)
    assert not [cell for line in laid_out for cell in line if cell.startswith(tuple("=+-@"))]


def test_the_latex_compiles_and_keeps_names_as_text(sweep, tmp_path):
    if not all(map(shutil.which, ("pdflatex", "pdftotext"))):
        pytest.skip("needs pdflatex and pdftotext")
    (tmp_path / "report.tex").write_text(api.report(sweep.out, "latex"), "utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "report"], cwd=tmp_path, capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-2000:]
    text = subprocess.check_output(["pdftotext", "report.pdf", "-"], cwd=tmp_path, encoding="utf-8")
    assert r"<script>alert(1)</script> \input{x}" in text
    assert f"{sweep.rows[-1]['bleu']:.1f}" in text


def test_the_page_stands_alone_and_keeps_text_as_text(sweep, tmp_path):
    (tmp_path / "report.html").write_text(api.report(sweep.out, "html"), "utf-8")
    with browser_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator("h1").inner_text() == NAME
        assert page.locator("td[lang=ja]").first.inner_text().endswith(MARKUP)
        assert page.locator("script, i, td img").count() == 0
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length") == 4
    assert [url for url in requests if not url.startswith("data:")] == [(tmp_path / "report.html").as_uri()]


def test_figures_are_written_for_a_paper(sweep, mtsweep, tmp_path):
    mtsweep("report", sweep.out, "--figures", tmp_path)
    assert {path.stem for path in tmp_path.glob("*.pdf")} == {"size", "curves", "heat-map", "off-target"}
    heat_map = (tmp_path / "heat-map.svg").read_text("utf-8")
    assert all(f">{row['bleu']:.1f}<" in heat_map for row in chosen(sweep.rows, task=TASK))


def test_examples_are_the_lines_that_differ_most(sweep):
    cell = {"task": "ja-en", "size": "all", "pretrain": "none", "training.max_steps": 70}
    _, _, *lines = csv.reader(io.StringIO(api.examples(sweep.out, cell, count=3, format="csv")))
    ours, theirs = (chosen(sweep.rows, task="ja-en", size="all", pretrain="none", steps=n)[0] for n in (70, 2))
    files = [
        *map(sweep.spec.with_name, ("test.ja", "test.en")),
        *(sweep.out / row["hypotheses"] for row in (ours, theirs)),
    ]
    for number, _, *texts in lines[:3]:
        assert texts == [stored_lines(file)[int(number) - 1] for file in files]
    gains = [int(line[1].lstrip("'")) for line in lines[:3]]
    assert gains == sorted(gains, reverse=True)
    assert gains[-1] > 0
    assert "size=50" in api.examples(sweep.out, cell, {"size": 50})
    with pytest.raises(InputError, match="finished cells match"):
        api.examples(sweep.out, {"task": "ja-en"})


def test_the_appendix_has_a_line_for_each_mean_with_every_measure(sweep):
    (appendix,) = tables(api.report(sweep.out, metrics="appendix")).values()
    means = api.load_results(sweep.out, means=True)
    assert [cell for (_, top), cell in appendix.items() if top == "chrF"] == [f"{score:.1f}" for score in means.chrf]
    assert {"BLEU", "RIBES", "Dev BLEU", "95% interval of BLEU"} < {top for _, top in appendix}
    assert r"\caption{Every result}" in api.report(sweep.out, "latex")


def test_a_sweep_that_has_not_begun_has_a_report_in_every_format(planned):
    state = planned(CHANGES)
    run_in_process(state, executor=lambda scheduler: None)
    for format in ("md", "latex", "csv", "json", "html"):
        assert "missing" in api.report(state.store.out, format)


@pytest.mark.parametrize("layout", [{"rows": "colour"}, {"rows": "size", "columns": "size"}, {"metrics": "ter"}])
def test_a_wrong_layout_is_refused(sweep, layout):
    with pytest.raises(InputError, match=r"is none of|twice"):
        api.report(sweep.out, **layout)
