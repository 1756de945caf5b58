"""Print how much faster `mtsweep parse` is on two Ray actors than on one. Needs two idle cores."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from mtsweep.datasets.text import read_lines


def measure(text: bytes, actors: int) -> tuple[float, float]:
    """Wall seconds: from the first shard's start to the last one's end, and of the whole command."""
    with tempfile.TemporaryDirectory() as out:
        command = [Path(sys.executable).with_name("mtsweep"), "parse", "--out", out, "--cpus", str(actors)]
        started = time.monotonic()
        subprocess.run(command, input=text, stdout=subprocess.DEVNULL, check=True)
        whole = time.monotonic() - started
        steps = [json.loads(path.read_bytes()) for path in Path(out).glob("store/parse/*/manifest.json")]
    return max(step["started"] + step["seconds"] for step in steps) - min(step["started"] for step in steps), whole


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("japanese", type=Path, help="a sentence on each line; repeated if it is too short")
    options.add_argument("--lines", type=int, default=400_000)
    args = options.parse_args()
    text = "".join(f"{line}\n" for line in islice(cycle(read_lines(args.japanese)), args.lines)).encode()
    one, two = measure(text, 1), measure(text, 2)
    for name, alone, together in zip(("parsing", "whole command"), one, two, strict=True):
        print(f"{name:14} one actor {alone:6.1f} s   two {together:6.1f} s   {alone / together:.2f}x")


if __name__ == "__main__":
    main()
