"""Measure mtsweep against its peers, on the same data and core, and print the ratios. Needs Linux.

The peers are installed under the work folder, with the `python3.11` on the PATH. Each finished measurement is kept
there too, so the command can be resumed; delete a measurement's folder to repeat it. Leave the machine otherwise idle.
"""

import argparse
import os
from importlib import import_module
from pathlib import Path

from bench import Bench, Row

from mtsweep.orchestrator.reports.markdown import table

MEASURES = {
    "time_to_quality": "training time to fairseq's BLEU",
    "default_scores": "BLEU and time under the defaults, against a published score and `plan`'s estimate",
    "threads": "one training on two threads, against one",
    "throughput": "training tokens a second, against OpenNMT-py and fairseq",
    "decoding": "beam-5 sentences a second, against fairseq-generate and CTranslate2",
    "stability": "the fast recipe at base size, post-norm, and when fine-tuning",
    "significance": "p-values for a 132-cell table, against sacreBLEU",
    "off_target": "the learnt language detector's errors and speed, against langdetect",
    "sweep_overhead": "what a sweep on two cores adds to its training and decoding",
    "search": "what stopping candidates early saves, against training each to the end",
    "commands": "the commands that train nothing, on a small and a large input",
    "corpus_scale": "time and memory on 500K and 5M sentence pairs",
}
"""Each is a module here with a function `measure(bench: Bench) -> Iterable[Row]`."""


def main() -> None:
    listing = "\n".join(f"  {name:18} {what}" for name, what in MEASURES.items())
    options = argparse.ArgumentParser(
        description=__doc__, epilog=f"measures:\n{listing}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    options.add_argument("measures", nargs="*", metavar="MEASURE", help="which to run (default: all)")
    options.add_argument("--work", type=Path, required=True, help="a folder outside the repository")
    options.add_argument("--data", type=Path, required=True, help="the folder that holds tatoeba-ja-en and the rest")
    options.add_argument("--core", type=int, default=max(os.sched_getaffinity(0)), help="default: the last")
    arguments = options.parse_args()
    if unknown := set(arguments.measures) - MEASURES.keys():
        options.error(f"'{min(unknown)}' is none of {', '.join(MEASURES)}")
    if not arguments.data.is_dir():
        options.error(f"{arguments.data} is not a folder")
    bench = Bench(arguments.work.resolve(), arguments.data.resolve(), arguments.core)
    header = [field.capitalize() for field in Row._fields]
    for name in arguments.measures or MEASURES:
        rows = [list(row) for row in import_module(name).measure(bench)]
        print(f"## {name}\n\n{table([header, *rows])}\n", flush=True)


if __name__ == "__main__":
    main()
