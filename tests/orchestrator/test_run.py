"""The installed command, with real Ray and real MLflow."""

import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from browsing import browser_page, scroll_until
from processes import alive, background, free_port, wait_for

from mtsweep.datasets.text import stored_lines, write_lines
from mtsweep.orchestrator import api
from mtsweep.orchestrator.running.cluster import ray_session
from mtsweep.orchestrator.store.store import Store
from mtsweep.orchestrator.tracking.upkeep import default_uri

CHANGES = [
    *("--set", "sweep={task: [ja-en, multi], pretrain: [none, JASS], tags: [Target, Typ-insert]}"),
    *("--set", "exclude=[{task: ja-en, tags: Typ-insert}, {task: multi, pretrain: JASS}]"),
    *("--set", "training.max_steps=120"),
]
ONE_CELL = ["--set", "sweep.pretrain=none"]


def answers(url):
    with suppress(OSError):
        return urllib.request.urlopen(url, timeout=5).status == 200


def rows_of(out):
    return json.loads((out / "results.json").read_bytes())


def mlflow_runs(uri):
    from mlflow import MlflowClient

    client = MlflowClient(uri)
    return client, client.search_runs([client.get_experiment_by_name("toy").experiment_id])


def trained(out):
    return {path: path.read_bytes() for path in out.glob("store/*train/*/manifest.json")}


@pytest.fixture(scope="module")
def first(tmp_path_factory, write_sweep, mtsweep):
    folder = tmp_path_factory.mktemp("first")
    spec, out, trace = write_sweep(folder), folder / "結果 100%?", folder / "trace"
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,bind,sendto", "-o", str(trace)]
    can_trace = shutil.which("strace") and not subprocess.run([*strace, "true"], capture_output=True).returncode
    home = tmp_path_factory.mktemp("home")
    # MLflow would turn its telemetry off by itself on seeing some of these.
    environment = {name: os.environ[name] for name in ("PATH", "LANG", "LD_LIBRARY_PATH") if name in os.environ}
    options = {"before": strace if can_trace else (), "env": environment | {"HOME": str(home)}}
    done = mtsweep("run", spec, "--out", out, "--cpus", 2, *CHANGES, **options)
    return SimpleNamespace(spec=spec, out=out, done=done, home=home, trace=can_trace and trace, rows=rows_of(out))


def test_the_table_is_all_that_is_printed(first, mtsweep):
    assert first.done.stdout == mtsweep("report", first.out, env=os.environ | {"PYTHONIOENCODING": "ascii"}).stdout
    assert "* Higher BLEU" in first.done.stdout
    assert json.loads(mtsweep("report", first.out, "--format", "json").stdout) == first.rows
    assert {(row["direction"], row["zero_shot"]) for row in first.rows} == {
        ("ja-en", False),
        ("en-ja", False),
        ("ja-it", True),
    }


def test_sacrebleu_gives_the_tables_numbers(first):
    assert max(row["bleu"] for row in first.rows) > 20
    for row in first.rows[:3]:
        reference = first.spec.with_name(f"test.{row['direction'][3:]}")
        command = [sys.executable, "-m", "sacrebleu", reference, "-i", first.out / row["hypotheses"]]
        printed = subprocess.check_output([*command, "-l", row["direction"], "-m", "bleu", "chrf", "-w", "6"])
        bleu, chrf = json.loads(printed)
        assert (bleu["score"], chrf["score"]) == pytest.approx((row["bleu"], row["chrf"]), abs=1e-6)
        assert bleu["signature"] == row["signature"]
        assert f"{row['bleu']:.1f}" in first.done.stdout


def test_a_local_run_stays_on_loopback(first):
    assert not (first.home / ".ray").exists()
    if not first.trace:
        pytest.skip("strace is missing, or may not trace here")
    addresses = set(
        re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', first.trace.read_text(errors="replace"))
    )
    assert addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_trials_reuse_their_workers(first):
    processes = [json.loads(manifest)["environment"]["process"] for manifest in trained(first.out).values()]
    assert len(set(processes)) < len(processes) == 5


def test_a_private_ray_needs_a_token_and_gives_workers_the_users_home():
    before = dict(os.environ)
    for _ in range(2):  # as when `run` is called twice in a notebook
        with ray_session(None, 1) as scratch:
            import ray

            worker = ray.get(ray.remote(lambda: dict(os.environ)).remote())
        assert (worker["HOME"], worker["RAY_AUTH_MODE"]) == (str(Path.home()), "token")
        assert not scratch.exists()
    assert os.environ.get("HOME") == before.get("HOME")
    assert "RAY_AUTH_TOKEN" not in os.environ


def test_translate_gives_the_sweeps_hypotheses(first, mtsweep):
    row = next(row for row in first.rows if row["tags"] == "Typ-insert")
    source = "\r\n".join(["", *stored_lines(first.spec.with_name("test.en"))])
    done = mtsweep("translate", first.out / row["model"], "--to", "ja", input=source)
    assert done.stdout.split("\n")[:-1] == ["", *stored_lines(first.out / row["hypotheses"])]
    assert "only en, it, ja" in mtsweep("translate", first.out / row["model"], "--to", "de", input="", status=2).stderr


def test_translate_answers_each_line_of_a_pipe_as_it_comes(first, program):
    row, pipes = first.rows[0], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    pairs = zip(stored_lines(first.spec.with_name("test.ja")), stored_lines(first.out / row["hypotheses"]), strict=True)
    with background(program, "translate", first.out / row["model"], **pipes) as translating:
        for source, hypothesis in list(pairs)[:2]:
            print(source, file=translating.stdin, flush=True)
            assert select.select([translating.stdout], [], [], 120)[0]
            assert translating.stdout.readline() == f"{hypothesis}\n"


def test_status_logs_and_plan(first, mtsweep):
    with pytest.raises(api.InputError, match="none of md, latex"):
        api.report(first.out, "pdf")
    assert "4 of 4 cells done, 0 failed" in mtsweep("status", first.out).stdout
    log = mtsweep("logs", first.out, "pretrain=jass").stdout
    assert re.findall(r"== (\w+)", log) == ["pretrain", "train", *["score"] * 6]
    assert "step 120/120" in log
    assert "Nothing is left to do" in mtsweep("plan", first.spec, "--out", first.out, *CHANGES).stdout
    more = mtsweep("plan", first.spec, "--out", first.out, *CHANGES, "--set", "sweep.size=[all, 50]").stdout
    assert re.search(r"\| train +\| 4 +\| 4 ", more)
    assert "at this sweep's pace" in more


def test_mlflow_has_a_child_for_each_trial(first, tmp_path):
    client, runs = mlflow_runs(default_uri(Store(first.out)))
    runs = [run for run in runs if run.data.params.get("size", "all") == "all"]
    (parent,) = (run for run in runs if run.data.tags["mtsweep.kind"] == "sweep")
    assert sorted(run.data.tags["mtsweep.kind"] for run in runs) == ["pretrain", "sweep", *["train"] * 4]
    assert {run.data.tags.get("mlflow.parentRunId") for run in runs} == {None, parent.info.run_id}
    assert {run.info.status for run in runs} == {"FINISHED"}
    (run,) = (run for run in runs if run.data.params.get("pretrain") == "JASS" and "task" in run.data.params)
    (row,) = (row for row in first.rows if row["pretrain"] == "JASS")
    assert (run.data.metrics["bleu/ja-en"], run.data.metrics["p_value"]) == (row["bleu"], row["p_value"])
    assert run.data.params["training.max_steps"] == "120"
    assert run.data.params["parser"] == row["parser"]
    assert f"The bunsetsu are from {row['parser']}" in api.report(first.out, metrics="all")
    assert run.data.params["compare.against"] == "pretrain=none tags=Target"
    assert [point.step for point in client.get_metric_history(run.info.run_id, "train_loss")] == [50, 100, 120]
    assert client.get_run(run.data.tags["mtsweep.pretraining_run"]).info.run_name == "pre-training JASS"
    attached = {artifact.path for artifact in client.list_artifacts(parent.info.run_id)}
    assert attached > {"spec.json", "report.md", "report.html", "report.tex", "results.csv", "heat-map.svg"}
    copy = client.download_artifacts(run.info.run_id, "hypotheses/ja-en/hypotheses.txt", str(tmp_path))
    assert Path(copy).read_bytes() == (first.out / row["hypotheses"]).read_bytes()


def test_running_again_does_nothing_and_a_new_size_only_its_cells(first, mtsweep):
    def run_ids():
        return {run.info.run_id: run.info.run_name for run in mlflow_runs(default_uri(Store(first.out)))[1]}

    before, ids = trained(first.out), run_ids()
    again = mtsweep("run", first.spec, "--out", first.out, *CHANGES, "--set", f"data.root={first.spec.parent}")
    assert (trained(first.out), run_ids()) == (before, ids)
    assert re.sub(r" --set data\.root=[^`]*", "", again.stdout) == first.done.stdout
    assert "Starting Ray" not in again.stderr

    mtsweep("run", first.spec, "--out", first.out, *CHANGES, "--set", "sweep.size=[all, 50]", "--only", "task=ja-en")
    assert before.items() < trained(first.out).items()
    assert (len(trained(first.out)), len(run_ids())) == (len(before) + 2, len(ids) + 2)
    assert not any("superseded" in name for name in run_ids().values())
    assert "| missing" in mtsweep("report", first.out).stdout
    mtsweep("run", first.spec, "--out", first.out, *CHANGES)


def test_bad_input_found_by_an_actor_loses_nothing(first, mtsweep):
    for language, lines in (("ja", 3), ("en", 4)):
        write_lines(first.spec.with_name(f"uneven.{language}"), [language] * lines)
    changes = ["--set", "data.parallel.ja-en.train=uneven.{lang}"]
    assert "has 4 lines but" in mtsweep("run", first.spec, "--out", first.out, *changes, status=2).stderr
    assert rows_of(first.out) == first.rows
    assert mtsweep("report", first.out).stdout == first.done.stdout


def test_ui_fills_in_a_deleted_database_and_serves_another_sweep(first, program, mtsweep, tmp_path, run_here):
    out, port = shutil.copytree(first.out, tmp_path / "copy", ignore=shutil.ignore_patterns("mlflow")), free_port()
    address = f"http://127.0.0.1:{port}"
    with background(program, "ui", out, "--port", port, stdout=subprocess.PIPE) as ui:
        assert ui.stdout.readline().startswith(f"{address}/#/experiments/")
        wait_for(lambda: answers(address))
        assert len(mlflow_runs(address)[1]) == 6

        state, _ = run_here()
        mtsweep("run", tmp_path / "spec.yaml", "--out", state.store.out, "--set", f"tracking.uri={address}")
        names = [run.info.run_name for run in mlflow_runs(address)[1]]
        assert len(names) == 6 + 4
        assert not any("superseded" in name for name in names)
        assert not (state.store.out / "mlflow").exists()


def test_mlflows_pages_filter_and_compare_the_runs(first, program, tmp_path):
    out, port = shutil.copytree(first.out, tmp_path / "copy"), free_port()
    row = next(row for row in first.rows if row["pretrain"] == "JASS")
    with browser_page() as page, background(program, "ui", out, "--port", port, stdout=subprocess.PIPE) as ui:
        address = ui.stdout.readline().strip()
        wait_for(lambda: answers(f"http://127.0.0.1:{port}"))
        page.goto(address)
        page.get_by_text("pre-training JASS").first.wait_for()
        search = page.get_by_test_id("search-box")
        search.fill('params.task = "ja-en" and params.size = "all" and metrics.bleu >= 0')
        search.press("Enter")
        page.get_by_text("2 matching runs").wait_for()
        for name in ("bleu", "p_value"):
            shown = page.locator(f'.ag-cell[col-id*="{name}"]').all_inner_texts()
            assert row[name] in [float(text) for text in shown if text.strip("- \n")]
        page.locator(".ag-header-select-all input:visible").first.click()
        page.get_by_role("button", name="Compare").click()
        page.get_by_text("Comparing 2 Runs").first.wait_for()
        metrics = page.locator('[class*="collapse-item"]').filter(has=page.get_by_label("Metrics - Show diff only"))
        names, values = metrics.get_by_role("grid").first, metrics.get_by_role("grid").last
        values.get_by_text(f"{row['bleu']:.4g}", exact=True).first.wait_for()
        scroll_until(values, names.get_by_text("p_value", exact=True))
        page.goto(address)
        page.get_by_text("pretrain=JASS").first.click()
        with page.expect_popup() as linked:
            page.get_by_role("link", name="Its pre-training").click()
        linked.value.get_by_text("pre-training JASS").first.wait_for(timeout=120_000)


def test_a_copied_folder_keeps_its_runs_and_their_files(first, mtsweep, tmp_path):
    out = shutil.copytree(first.out, tmp_path / "copy")
    mtsweep("run", first.spec, "--out", out, *CHANGES)
    original, copied = (mlflow_runs(default_uri(Store(folder)))[1] for folder in (first.out, out))
    assert {run.info.run_id for run in copied} == {run.info.run_id for run in original}
    assert all(run.info.artifact_uri.startswith(out.as_uri()) for run in copied)


def test_changed_results_supersede_their_runs_and_a_dead_server_fails_nothing(spec, run_here, mtsweep, toy_text):
    state, _ = run_here()
    dead = os.environ | {"MLFLOW_TRACKING_URI": f"http://me:secret@127.0.0.1:{free_port()}"}
    warning = mtsweep("run", spec, "--out", state.store.out, env=dead).stderr
    assert "MLflow is not up to date" in warning
    assert "secret" not in warning
    mtsweep("run", spec, "--out", state.store.out)
    write_lines(spec.with_name("test.en"), toy_text["en"][320:350][::-1])
    run_here()
    mtsweep("run", spec, "--out", state.store.out)
    runs = [run for run in mlflow_runs(default_uri(state.store))[1] if run.data.tags["mtsweep.kind"] == "train"]
    assert sorted(run.data.tags["mtsweep.superseded"] for run in runs) == ["false", "false", "true", "true"]


def test_a_finished_run_opens_mlflow_only_if_its_database_has_changed(first, mtsweep):
    def imports_mlflow():
        environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
        return "mlflow.entities" in mtsweep("run", first.spec, "--out", first.out, *CHANGES, env=environment).stderr

    client, runs = mlflow_runs(default_uri(Store(first.out)))
    (parent,) = (run.info.run_id for run in runs if run.data.tags["mtsweep.kind"] == "sweep")
    client.update_run(parent, "RUNNING")  # as a driver that is killed leaves it
    assert imports_mlflow()
    assert not imports_mlflow()
    assert client.get_run(parent).info.status == "FINISHED"


def test_a_failed_cell_leaves_the_rest_and_exits_with_one(spec, mtsweep):
    out = spec.with_name("out")
    done = mtsweep("run", spec, "--out", out, "--set", "pretraining.learning_rate=1e30", status=1)
    assert [row["status"] for row in rows_of(out)] == ["done", "failed"]
    assert "| failed" in done.stdout
    assert "failed: pretrain: Diverged" in mtsweep("status", out).stdout
    failed = [run for run in mlflow_runs(default_uri(Store(out)))[1] if "mtsweep.error" in run.data.tags]
    assert [run.info.status for run in failed] == ["FAILED", "FAILED"]


@pytest.mark.parametrize("ending", ["ctrl-c", "sigterm", "worker killed"])
def test_nothing_is_left_running(spec, program, mtsweep, ending):
    out, steps = spec.with_name("out"), 400 if ending == "worker killed" else 1_000_000
    changes = ["--set", f"training={{max_steps: {steps}, patience: 9999, batch_tokens: 200}}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with background(program, "run", spec, "--out", out, *ONE_CELL, *changes, **pipes) as run:
        wait_for(lambda: any("step 50/" in log.read_text() for log in out.glob("store/train/*/log.txt")))
        family = run.children(recursive=True)
        (worker,) = (p for p in alive(family) if "ImplicitFunc" in " ".join(p.cmdline()))
        if ending == "worker killed":
            worker.kill()
        else:
            assert "running: train" in mtsweep("status", out).stdout
            os.killpg(run.pid, signal.SIGINT) if ending == "ctrl-c" else run.terminate()
        printed, errors = run.communicate(timeout=240)
    assert run.returncode == {"ctrl-c": 130, "sigterm": 130, "worker killed": 0}[ending]
    assert "Traceback" not in errors
    assert printed.startswith("# toy") and "trying again" in errors if ending == "worker killed" else not printed
    wait_for(lambda: not alive(family), seconds=10)
    assert len(list(out.glob("store/train/*/*/"))) == (ending == "worker killed")
    assert ("Not running" in mtsweep("status", out).stdout) == (ending != "worker killed")


def test_a_run_whose_ray_dies_in_preprocessing_ends(spec, program):
    out = spec.with_name("out")
    with background(program, "run", spec, "--out", out, "--cpus", 1, stderr=subprocess.PIPE) as run:
        wait_for(lambda: list(out.glob("store/read/*")))
        (raylet,) = (child for child in run.children() if child.name() == "raylet")
        raylet.kill()
        run.communicate(timeout=240)
    assert run.returncode == 1


def test_ctrl_c_while_ray_starts_leaves_nothing(spec, program):
    with background(program, "run", spec, "--out", spec.with_name("out"), stderr=subprocess.PIPE) as run:
        family = wait_for(
            lambda: (found := run.children(recursive=True)) and len(found) > len(run.children()) and found
        )
        os.killpg(run.pid, signal.SIGINT)
        errors = run.communicate(timeout=240)[1]
    assert (run.returncode, "Traceback" in errors) == (130, False)
    wait_for(lambda: not alive(family), seconds=10)


def test_parse_gives_the_same_lines_on_ray_as_without(mtsweep, tmp_path):
    lines = ["私は、駅の近くで本を買った。", "", " Tom は #1 だ\t"] * 9000
    text = "".join(f"{line}\n" for line in lines)
    here = mtsweep("parse", input=text).stdout
    assert mtsweep("parse", "--out", tmp_path, "--cpus", 2, input=text).stdout == here
    assert len(list(tmp_path.glob("store/parse/*/manifest.json"))) == 3  # two shards, and their join
    parsed = [json.loads(line) for line in here.split("\n")[:-1]]
    assert [row["text"] for row in parsed] == ["".join(row["bunsetsu"] or []) for row in parsed] == lines
    assert parsed[0]["bunsetsu"] == ["私は、", "駅の", "近くで", "本を", "買った。"]
    assert parsed[0]["heads"] == [4, 2, 4, 4, -1]
    missing = mtsweep("parse", "--parser", "knp", "--set", "data.knp.juman_command=/no/juman", input=text, status=2)
    assert (missing.stdout, "no program '/no/juman'" in missing.stderr) == ("", True)
