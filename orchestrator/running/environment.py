"""The code and hardware behind a result."""

import hashlib
import os
import platform
import re
import sys
from dataclasses import asdict
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...models.execution import Execution
from ..graph.job import Machine

_PACKAGES = ("mtsweep", "torch", "numpy", "sentencepiece", "sacrebleu", "langdetect")


@cache
def code_digest() -> str:
    """Of mtsweep's own source, whose version number does not change with every edit."""
    everything = hashlib.sha256()
    for layer in ("datasets", "objectives", "models", "orchestrator"):
        for path in sorted(Path(import_module(f"...{layer}", __package__).__path__[0]).rglob("*.py")):
            everything.update(path.read_bytes())
    return everything.hexdigest()[:12]


@cache
def _fixed() -> dict[str, Any]:
    details = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", details.read_text()) if details.exists() else None
    hardware = {"machine": platform.machine(), "cpu": name[1] if name else platform.processor()}
    return hardware | {"python": platform.python_version(), "code": code_digest()} | {p: version(p) for p in _PACKAGES}


def environment(machine: Machine) -> dict[str, Any]:
    found = {"threads": machine.threads, "device": machine.device, "process": os.getpid()}
    found |= {name: value for name, value in asdict(machine.execution).items() if value != getattr(Execution(), name)}
    if machine.device == "cuda" and (torch := sys.modules.get("torch")):
        found["gpu"] = torch.cuda.get_device_name()
    return _fixed() | found
