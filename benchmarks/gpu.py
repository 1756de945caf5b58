"""Check mtsweep's CUDA paths against float32, then time those that pass against torch.nn.Transformer.

It needs torch, numpy, sentencepiece and sacrebleu, and runs this checkout without installing it. Each finished piece is
kept under the work folder, and so is the table.
Exits with 1 if a check fails, and with 3 if pieces remain: run it again to go on.
"""

import argparse
import multiprocessing
import os
import re
import sys
import tempfile
import threading
import time
from contextlib import nullcontext
from pathlib import Path

from bench import Bench, Row

TO_END = 10
"""Seconds of `--minutes` that are kept for starting Python and for letting go of the card."""


def _arguments() -> argparse.Namespace:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--work", type=Path, required=True, help="a folder for the finished pieces")
    options.add_argument("--data", type=Path, required=True, help="holds kyoto-wiki-ja-en and tatoeba-ja-en")
    options.add_argument("--paths", nargs="+", choices=["plain", "fast"], default=["plain", "fast"])
    options.add_argument("--minutes", type=float, default=8, help="end within so long (default: 8)")
    options.add_argument("--rehearse", action="store_true", help="run every piece at a toy size on the CPU")
    arguments = options.parse_args()
    for corpus in ("kyoto-wiki-ja-en", "tatoeba-ja-en"):
        if not (arguments.data / corpus).is_dir():
            options.error(f"{arguments.data / corpus} is not a folder")
    return arguments


def _stop(shown: Path, status: int) -> None:
    """Ends the process from another thread, since a piece may be in a compiler or a kernel that heeds no signal."""
    print(f"{shown.read_text('utf-8')}\nNot finished: run the command again to go on.", flush=True)
    for worker in multiprocessing.active_children():
        worker.kill()
    os._exit(status)


def _run(arguments: argparse.Namespace) -> int:
    deadline = time.monotonic() + 60 * arguments.minutes - TO_END
    import gpu_peer
    import torch
    from gpu_stand_in import fast_path_on_cpu
    from gpu_table import Table

    from mtsweep.orchestrator.reports.markdown import table

    real = not arguments.rehearse
    if real and not torch.cuda.is_available():
        raise SystemExit("there is no GPU. `--rehearse` tries the benchmark on the CPU, and gives no figures.")
    machine = f"{torch.cuda.get_device_name() if real else 'CPU rehearsal'}, torch {torch.__version__}"
    work = arguments.work.resolve() / re.sub(r"[^\w.]+", "-", machine)  # so that no table mixes two cards
    work.mkdir(parents=True, exist_ok=True)
    measured = Table(Bench(work, arguments.data.resolve(), core=0), torch.device("cuda" if real else "cpu"))
    heading = f"## {machine}\n\nThe peer is {gpu_peer.NAME} under autocast with fused Adam."
    cells = [[field.capitalize() for field in Row._fields] if real else ["What", "On the CPU, at a toy size"]]
    shown = work / "table.md"

    def save() -> None:
        (partial := shown.with_suffix(".partial")).write_text(f"{heading}\n\n{table(cells)}\n", "utf-8")
        partial.replace(shown)

    save()
    timer = threading.Timer(deadline - time.monotonic(), lambda: _stop(shown, 1 if measured.failed else 3))
    timer.start()
    try:
        with nullcontext() if real else fast_path_on_cpu():
            for row in measured.rows(arguments.paths):
                cells.append(list(row) if real else [row.what, "FAILED" if row.ratio == "FAILED" else "ran"])
                save()
    finally:  # what was measured before an interruption is shown too
        timer.cancel()
        print(shown.read_text("utf-8"), end="")
    return 1 if measured.failed else 0


def main() -> int:
    arguments = _arguments()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mtsweep").symlink_to(Path(__file__).resolve().parents[1])
        sys.path.insert(0, folder)
        return _run(arguments)


if __name__ == "__main__":
    sys.exit(main())
