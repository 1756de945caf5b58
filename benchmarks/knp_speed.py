"""Times `KnpParser` beside pyknp's own loop, in CPU time with the child programs included.

    python benchmarks/knp_speed.py sentences.ja --juman juman

Start-up is included, and each figure is the median of rounds that take turns. pyknp is given the rewritten
text, since raw lines can hang it, and the rewriting is not charged to it.
"""

import argparse
import gc
import os
import resource
import signal
import statistics
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, islice

from xopen import xopen

from mtsweep.datasets.bunsetsu.knp import KnpParser, version
from mtsweep.datasets.bunsetsu.knp_settings import KnpSettings
from mtsweep.datasets.bunsetsu.knp_text import Sentence, prepare
from mtsweep.datasets.bunsetsu.parse import Parse


def cpu_seconds() -> float:
    """Children count only once they have been waited for, so none may be left."""
    with suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)
        raise RuntimeError("a child program was not waited for, so its time would be charged to the wrong run")
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def pyknp_loop(sentences: Sequence[Sentence], settings: KnpSettings, flags: str) -> list[Parse | None]:
    from pyknp import KNP  # after mtsweep, which imports it without its warning

    knp = KNP(command=settings.knp_command, option=flags, jumancommand=settings.juman_command)
    parses: list[Parse | None] = []
    for sentence in sentences:
        bunsetsu = knp.parse(sentence.text).bnst_list()
        ends = tuple(sentence.offsets[end] for end in accumulate(len(unit.midasi) for unit in bunsetsu))
        parses.append(Parse(ends, tuple(unit.parent_id for unit in bunsetsu)) if bunsetsu else None)
    # pyknp waits for its programs only in a destructor, and its alarm handler keeps one of them alive.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    del knp
    gc.collect()
    return parses


def ours(lines: Sequence[str], settings: KnpSettings, heads: bool) -> list[Parse | None]:
    parser = KnpParser(settings)
    parses = parser.parse(lines, heads)
    parser.close()
    return parses


def main() -> None:
    arguments = argparse.ArgumentParser(description="Times KnpParser beside pyknp's own loop.")
    arguments.add_argument("file", help="Japanese text, one sentence a line; may be compressed")
    arguments.add_argument("--juman", default="jumanpp", help="the Juman++ or JUMAN program")
    arguments.add_argument("--knp", default="knp", help="the KNP program")
    arguments.add_argument("--lines", type=int, default=2000)
    arguments.add_argument("--rounds", type=int, default=3)
    args = arguments.parse_args()
    settings = KnpSettings(juman_command=args.juman, knp_command=args.knp)
    with xopen(args.file, encoding="utf-8") as file:
        lines = [line.rstrip("\n") for line in islice(file, args.lines) if prepare(line)]
    sentences = [sentence for line in lines if (sentence := prepare(line))]
    print(version(settings))
    print(f"{len(lines)} sentences of {statistics.mean(map(len, lines)):.0f} characters on average")

    runs = {
        "pyknp loop": lambda: pyknp_loop(sentences, settings, "-tab -dpnd-fast"),
        "ours, heads": lambda: ours(lines, settings, heads=True),
        "pyknp loop, -bnst": lambda: pyknp_loop(sentences, settings, settings.knp_flags_without_heads),
        "ours, no heads": lambda: ours(lines, settings, heads=False),
    }
    rates: dict[str, list[float]] = {name: [] for name in runs}
    parses: dict[str, list[Parse | None]] = {}
    for _ in range(args.rounds):
        for name, run in runs.items():
            start = cpu_seconds()
            parses[name] = run()
            rates[name].append(len(lines) / (cpu_seconds() - start))

    print(f"{'':18} {'sentences/CPU-s':>15} {'range':>11} {'ratio':>6} {'failed':>6}  same as pyknp loop")
    for name, rate in rates.items():
        pairs = [(a, b) for a, b in zip(parses[name], parses["pyknp loop"], strict=True) if a and b]
        same = f"{sum(a.ends == b.ends for a, b in pairs)} boundaries"
        if name == "ours, heads":
            same += f", {sum(a == b for a, b in pairs)} heads"
        ratio = statistics.median(rate) / statistics.median(rates["pyknp loop"])
        spread = f"{min(rate):.0f}-{max(rate):.0f}"
        print(
            f"{name:18} {statistics.median(rate):15.0f} {spread:>11} {ratio:5.2f}x {parses[name].count(None):6}  {same}"
        )


if __name__ == "__main__":
    main()
