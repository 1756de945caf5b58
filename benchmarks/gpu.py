"""Check mtsweep's CUDA paths against float32, then time those that pass against torch.nn.Transformer.

It needs torch, numpy, sentencepiece and sacrebleu, and runs this checkout without installing it. Each finished piece is
kept under the work folder. Exits with 1 if a check fails, and with 3 if pieces remain: run it again to go on.
"""

import argparse
import re
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from bench import Bench, Row


def _arguments() -> argparse.Namespace:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--work", type=Path, required=True, help="a folder for the finished pieces")
    options.add_argument("--data", type=Path, required=True, help="holds kyoto-wiki-ja-en and tatoeba-ja-en")
    options.add_argument("--paths", nargs="+", choices=["plain", "fast"], default=["plain", "fast"])
    options.add_argument("--minutes", type=float, default=5, help="begin no piece after so long (default: 5)")
    options.add_argument("--rehearse", action="store_true", help="run every piece at a toy size on the CPU")
    arguments = options.parse_args()
    for corpus in ("kyoto-wiki-ja-en", "tatoeba-ja-en"):
        if not (arguments.data / corpus).is_dir():
            options.error(f"{arguments.data / corpus} is not a folder")
    return arguments


def _run(arguments: argparse.Namespace) -> int:
    deadline = time.monotonic() + 60 * arguments.minutes
    import gpu_peer
    import torch
    from gpu_stand_in import fast_path_on_cpu
    from gpu_table import OutOfTime, Table

    from mtsweep.orchestrator.reports.markdown import table

    real = not arguments.rehearse
    if real and not torch.cuda.is_available():
        raise SystemExit("there is no GPU. `--rehearse` tries the benchmark on the CPU, and gives no figures.")
    machine = f"{torch.cuda.get_device_name() if real else 'CPU rehearsal'}, torch {torch.__version__}"
    work = arguments.work.resolve() / re.sub(r"[^\w.]+", "-", machine)  # so that no table mixes two cards
    measured = Table(Bench(work, arguments.data.resolve(), core=0), torch.device("cuda" if real else "cpu"), deadline)
    rows, remaining = [], None
    try:
        with nullcontext() if real else fast_path_on_cpu():
            for row in measured.rows(arguments.paths):
                rows.append(row)
    except OutOfTime as error:
        remaining = error
    finally:  # what was measured before a crash is shown too
        cells = [list(row) if real else [row.what, "FAILED" if row.ratio == "FAILED" else "ran"] for row in rows]
        header = [field.capitalize() for field in Row._fields] if real else ["What", "On the CPU, at a toy size"]
        print(
            f"## {machine}\n\nThe peer is {gpu_peer.NAME} under autocast with fused Adam.\n\n{table([header, *cells])}"
        )
    if remaining:
        print(f"\nNot finished: run the command again to go on from {remaining}.")
    return 1 if measured.failed else 3 if remaining else 0


def main() -> int:
    arguments = _arguments()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mtsweep").symlink_to(Path(__file__).resolve().parents[1])
        sys.path.insert(0, folder)
        return _run(arguments)


if __name__ == "__main__":
    sys.exit(main())
