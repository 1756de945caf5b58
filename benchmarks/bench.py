"""What every measure is given: the folders, one core, and a place to keep finished measurements."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

MTSWEEP = Path(sys.executable).with_name("mtsweep")


class Row(NamedTuple):
    """One line of the printed table."""

    what: str
    ours: str
    theirs: str = ""
    ratio: str = ""
    target: str = ""


class Usage(NamedTuple):
    """Of a command and the children that it waited for. The memory is that of the largest of them."""

    cpu_seconds: float
    seconds: float
    peak_megabytes: float


@dataclass(frozen=True)
class Bench:
    work: Path
    data: Path
    core: int

    def folder(self, name: str) -> Path:
        (self.work / name).mkdir(parents=True, exist_ok=True)
        return self.work / name

    def kept(self, name: str, measure: Callable[[Path], Any]) -> Any:
        """What `measure` returns, as JSON, given the folder `name`. It is not called again while that folder lasts."""
        result = self.folder(name) / "measured.json"
        if not result.exists():
            print(f"{time.strftime('%X')} {name}", file=sys.stderr)
            partial = result.with_suffix(".partial")
            partial.write_text(json.dumps(measure(result.parent), indent=1))
            partial.replace(result)
        return json.loads(result.read_bytes())

    def run(
        self,
        command: list[Any],
        output: Path,
        stdin: Path | None = None,
        variables: Mapping[str, str] | None = None,
        cores: set[int] | None = None,
    ) -> Usage:
        """Runs on the bench's core, or on `cores`. Standard error goes beside `output`, with the suffix `.err`."""
        cores, errors = cores or {self.core}, output.with_suffix(".err")
        figures = output.with_suffix(".usage")
        meter = [sys.executable, "-S", Path(__file__).with_name("metered.py"), figures]
        with ExitStack() as files:
            status = subprocess.call(
                list(map(str, ["taskset", "--cpu-list", ",".join(map(str, cores)), *meter, *command])),
                stdin=files.enter_context(stdin.open("rb")) if stdin else subprocess.DEVNULL,
                stdout=files.enter_context(output.open("wb")),
                stderr=files.enter_context(errors.open("wb")),
                env={**os.environ, "OMP_NUM_THREADS": str(len(cores)), **(variables or {})},
            )
        if status:
            raise SystemExit(f"{command[0]} ended with status {status}: see {errors}")
        return Usage(*map(float, figures.read_text().split()))
