"""Beam-5 sentences a CPU second, with fairseq's tiny model from `time_to_quality`, and mtsweep's that equals it.

CTranslate2 runs fairseq's model, in float32 and in int8, each at the best of three batch sizes. The peers are given
pieces, and mtsweep text. The programs take turns, and each figure is the median of the rounds.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median

import peer_fairseq
from bench import MTSWEEP, Bench, Row, Usage
from corpora import TATOEBA, decoded, encoded
from environments import programs
from time_to_quality import budgets

from mtsweep.datasets.text import stored_lines, write_lines

LINES, ROUNDS = 4000, 3
PRECISIONS, BATCHES = ("float32", "int8"), (16, 64, 256)
TASK = TATOEBA
Decoder = Callable[[Bench, int, Path], tuple[list[str], Usage]]
"""Translates the first so many training lines, working in a folder."""


def _pieces(bench: Bench, count: int, folder: Path) -> Path:
    path = folder / f"input.{TASK.source}"
    write_lines(path, stored_lines(encoded(bench, TASK) / f"train.{TASK.source}")[:count])
    return path


def mtsweep(bench: Bench, count: int, folder: Path) -> tuple[list[str], Usage]:
    model = budgets(bench, TASK)[-1][0]["model"]
    write_lines(folder / "input.txt", TASK.text(bench, "train", TASK.source)[:count])
    usage = bench.run([MTSWEEP, "translate", model], folder / "output.txt", folder / "input.txt")
    return stored_lines(folder / "output.txt"), usage


def fairseq(bench: Bench, count: int, folder: Path) -> tuple[list[str], Usage]:
    source = _pieces(bench, count, folder).with_suffix("")
    peer_fairseq.binarise(bench, TASK, folder, "--only-source", "--testpref", source)
    (folder / f"dict.{TASK.target}.txt").write_bytes((folder / f"dict.{TASK.source}.txt").read_bytes())
    checkpoint = Path(peer_fairseq.baseline(bench, TASK)["checkpoint"])
    return peer_fairseq.generate(bench, TASK, checkpoint, folder, "test", folder / "output.txt")


def ctranslate2(precision: str, batch: int, bench: Bench, count: int, folder: Path) -> tuple[list[str], Usage]:
    def convert(into: Path) -> None:
        command = [programs("fairseq", bench.work) / "ct2-fairseq-converter", "--force", "--output_dir", into / "model"]
        command += ["--model_path", peer_fairseq.baseline(bench, TASK)["checkpoint"]]
        command += ["--unsafe_deserialization"]  # our own file
        command += ["--data_dir", peer_fairseq.binarised(bench, TASK)]
        bench.run(command, into / "log.txt", variables=peer_fairseq.VARIABLES)

    bench.kept("converted", convert)
    command = [programs("ctranslate2", bench.work) / "python", Path(__file__).with_name("peer_ctranslate2.py")]
    command += [bench.folder("converted") / "model", precision, batch]
    usage = bench.run(command, folder / "output.txt", _pieces(bench, count, folder))
    return decoded(bench, TASK, stored_lines(folder / "output.txt")), usage


def timed(bench: Bench, name: str, decoder: Decoder) -> dict[str, float]:
    """Sentences a second for the whole command, and without the time that it takes for one line."""

    def run(folder: Path) -> dict[str, float]:
        (_, start), (lines, whole) = (decoder(bench, count, folder) for count in (1, LINES))
        return {
            "whole": LINES / whole.cpu_seconds,
            "running": (LINES - 1) / (whole.cpu_seconds - start.cpu_seconds),
            "words": sum(len(line.split()) for line in lines) / LINES,
            "megabytes": whole.peak_megabytes,
        }

    return bench.kept(f"decoding/{name}", run)


def medians(bench: Bench) -> dict[str, dict[str, float]]:
    decoders: dict[str, Decoder] = {"mtsweep": mtsweep, "fairseq": fairseq}
    for precision, batch in product(PRECISIONS, BATCHES):
        decoders[f"ctranslate2.{precision}.{batch}"] = partial(ctranslate2, precision, batch)
    rounds = [{name: timed(bench, f"{name}/{turn}", run) for name, run in decoders.items()} for turn in range(ROUNDS)]
    return {name: {key: median(turn[name][key] for turn in rounds) for key in rounds[0][name]} for name in decoders}


def measure(bench: Bench) -> Iterator[Row]:
    found = medians(bench)
    ours, peers = found["mtsweep"], [("fairseq-generate", found["fairseq"], "2x")]
    for precision, target in zip(PRECISIONS, ("1.5x", "1x"), strict=True):
        runs = [found[f"ctranslate2.{precision}.{batch}"] for batch in BATCHES]
        peers.append((f"CTranslate2, {precision}", max(runs, key=lambda run: run["whole"]), target))
    for name, theirs, target in peers:
        for rate, what in (("whole", "whole command"), ("running", "after start-up")):
            speeds = f"{ours[rate]:.0f}", f"{theirs[rate]:.0f}", f"{ours[rate] / theirs[rate]:.2f}x"
            yield Row(f"{name}: sentences/s, {what}", *speeds, target)
        yield Row(f"{name}: words an output", f"{ours['words']:.1f}", f"{theirs['words']:.1f}")
        yield Row(f"{name}: peak MB", f"{ours['megabytes']:.0f}", f"{theirs['megabytes']:.0f}")
