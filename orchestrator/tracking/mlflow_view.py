"""Brings MLflow into line with the store. MLflow is only a view: it can be deleted, and is filled in again."""

import json
import logging
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag

from ..graph.digests import digest
from ..planning.plan import Plan
from ..reports.figures import FIGURES, figure_files
from ..reports.sweep import sweep_report
from ..results.results import Results
from ..results.table import Sweep
from ..spec.axes import varied
from ..store.store import Store
from .tracked_runs import TrackedRun, tracked_runs
from .upkeep import default_database, default_uri

_MAX_PARAM_CHARACTERS = 500
_VIEW = "mtsweep"


def _follow_move(database: Path, old: str, new: str) -> None:
    """MLflow stores absolute paths, and has no call that changes them after a folder is moved or copied."""
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE experiments SET artifact_location = ? WHERE artifact_location = ?", (new, old))
        connection.execute("UPDATE runs SET artifact_uri = replace(artifact_uri, ?, ?)", (old, new))


class MlflowView:
    """A parent run for the sweep, and a child for each trial. A child whose result no longer holds is marked."""

    def __init__(self, plan: Plan, store: Store, uri: str) -> None:
        logging.getLogger("mlflow").setLevel(logging.ERROR)
        self._plan, self._store = plan, store
        database, artifacts = default_database(store), None
        if uri == default_uri(store):
            database.parent.mkdir(parents=True, exist_ok=True)
            artifacts = database.with_name("artifacts").as_uri()
        self._client = client = MlflowClient(uri)
        experiment = client.get_experiment_by_name(plan.name)
        if experiment and artifacts and experiment.artifact_location != artifacts:
            _follow_move(database, experiment.artifact_location, artifacts)
        if experiment and experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
        kind = {"mlflow.experimentKind": "custom_model_development"}
        self.experiment: str = (
            experiment.experiment_id if experiment else client.create_experiment(plan.name, artifacts, kind)
        )
        # The store's id keeps apart the sweeps of one name that different people send to one server.
        parents = self._search("mtsweep.store", store.id)
        tags = {"mtsweep.store": store.id, "mtsweep.kind": "sweep"}
        self._parent = (
            parents[0] if parents else client.create_run(self.experiment, None, tags, plan.name)
        ).info.run_id

    @property
    def page(self) -> str:
        """Of the sweep's runs, within MLflow's site."""
        return f"#/experiments/{self.experiment}/runs?workflowType=machine_learning&viewStateShareKey={_VIEW}"

    def _save_view(self, runs: list[TrackedRun]) -> None:
        """MLflow's own view hides the cells under their parent, and shows no score. Sorting by one unfolds them."""
        logged = {name for run in runs for name in (*run.metrics, *run.shared)}
        main, *others = (scale.safe_name for scale in self._plan.metrics)
        metrics = (
            main,
            f"{main}_zero_shot",
            "p_value",
            f"over_seeds.{main}",
            "over_seeds.p_value",
            *others[:1],
            "off_target",
        )
        columns = [f"metrics.`{name}`" for name in metrics if name in logged]
        columns += [f"params.`{axis}`" for axis in varied([cell.axes for cell in self._plan.cells])]
        view = {
            "selectedColumns": columns,
            "orderByKey": f"metrics.`{main}`",
            "orderByAsc": self._plan.metrics[0].sign < 0,
        }
        self._client.set_experiment_tag(self.experiment, f"mlflow.sharedViewState.{_VIEW}", json.dumps(view))

    def _search(self, tag: str, value: str) -> list[Run]:
        runs: list[Run] = []
        token = None
        while True:
            page = self._client.search_runs([self.experiment], f"tags.`{tag}` = '{value}'", page_token=token)
            runs += page
            if not (token := page.token):
                return runs

    def _create(self, wanted: TrackedRun) -> Run:
        client, now = self._client, time.time()
        start, end = (round(1000 * moment) for moment in wanted.times or (now, now))
        tags = {"mlflow.parentRunId": self._parent, "mtsweep.identity": wanted.identity}
        run = client.create_run(self.experiment, start, tags, wanted.name)
        run_id = run.info.run_id
        curve = [
            Metric(name, value, end, int(point["step"]))
            for point in wanted.curve
            for name, value in point.items()
            if name != "step"
        ]
        params = [Param(name, value[:_MAX_PARAM_CHARACTERS]) for name, value in wanted.params.items()]
        client.log_batch(run_id, curve, params)
        for folder, name in wanted.artifacts.items():
            if (path := self._store.storage.fetch(name)).exists():
                client.log_artifact(run_id, str(path), folder)
        client.set_terminated(run_id, "FAILED" if wanted.error else "FINISHED", end)
        return run

    def _update(self, run: Run, metrics: dict[str, float], tags: dict[str, str]) -> None:
        now = round(1000 * time.time())
        new_metrics = [Metric(name, new, now, 0) for name, new in metrics.items() if run.data.metrics.get(name) != new]
        new_tags = [RunTag(name, value) for name, value in tags.items() if run.data.tags.get(name) != value]
        if new_metrics or new_tags:
            self._client.log_batch(run.info.run_id, new_metrics, tags=new_tags)

    @staticmethod
    def _still_holds(run: Run, wanted: TrackedRun) -> bool:
        """A test's figures are logged again as other cells end, but one that has gone needs a new run."""
        if run.data.tags.get("mtsweep.identity") != wanted.identity or run.info.status == "RUNNING":
            return False
        changing = {name for point in wanted.curve for name in point} | wanted.shared.keys()
        return all(name in changing or wanted.metrics.get(name) == value for name, value in run.data.metrics.items())

    def _attach_report(self, results: Results) -> None:
        """Drawing takes seconds, so it is done only when the results have changed."""
        spec, report = json.dumps(self._plan.spec, indent=1, ensure_ascii=False), sweep_report(results, metrics=["all"])
        shown = digest([spec, report, sweep_report(results, "json")])
        if self._client.get_run(self._parent).data.tags.get("mtsweep.report") == shown:
            return
        texts = {"spec.json": spec, "report.md": report, "report.tex": sweep_report(results, "latex")}
        texts |= {"results.csv": sweep_report(results, "csv"), "report.html": sweep_report(results, "html")}
        files = {name: text.encode() for name, text in texts.items()} | figure_files(results, ("svg",))
        with TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            stale = {artifact.path for artifact in self._client.list_artifacts(self._parent)} - files.keys()
            for name in stale.intersection(f"{figure}.svg" for figure in FIGURES):  # MLflow's client cannot delete
                Path(folder, name).write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
            self._client.log_artifacts(self._parent, folder)
        self._client.set_tag(self._parent, "mtsweep.report", shown)

    def sync(self, sweep: Sweep, running: bool) -> None:
        client = self._client
        if running:
            client.update_run(self._parent, "RUNNING")
        children = self._search("mlflow.parentRunId", self._parent)
        results, ids = Results(sweep), {}
        self._save_view(runs := tracked_runs(results))
        for wanted in {run.identity: run for run in runs}.values():
            run = next((child for child in children if self._still_holds(child, wanted)), None)
            children = [child for child in children if child is not run]
            tags: dict[str, Any] = {
                "mtsweep.superseded": "false",
                "mlflow.runName": wanted.name,
            } | wanted.tags
            tags |= {"mtsweep.error": wanted.error} if wanted.error else {}
            if origin := ids.get(wanted.pretraining):
                link = f"[Its pre-training](#/experiments/{self.experiment}/runs/{origin})"
                tags["mtsweep.pretraining_run"] = origin
                if not (run and "mlflow.note.content" in run.data.tags):  # which the user may have rewritten
                    tags["mlflow.note.content"] = link
            run = run or self._create(wanted)
            ids[wanted.identity] = run.info.run_id
            self._update(run, wanted.metrics | wanted.shared, tags)
        for run in children:
            name = f"{(run.info.run_name or '').removesuffix(' (superseded)')} (superseded)"
            self._update(run, {}, {"mtsweep.superseded": "true", "mlflow.runName": name})
            if run.info.status == "RUNNING":
                client.set_terminated(run.info.run_id, "KILLED")
        if not running:
            self._attach_report(results)
            statuses = {sweep.status(cell.last_steps) for cell in sweep.plan.cells}
            client.set_terminated(
                self._parent,
                "FAILED" if "failed" in statuses else "KILLED" if "missing" in statuses else "FINISHED",
            )
