"""The views of a sweep's state that many tests look at."""

from mtsweep.orchestrator.evidence.results import Results
from mtsweep.orchestrator.reports.sweep import sweep_report
from mtsweep.orchestrator.tracking import tracked_runs as tracked


def markdown_report(state):
    return sweep_report(Results(state))


def tracked_runs(state):
    return tracked.tracked_runs(Results(state))
