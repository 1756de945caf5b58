"""Scores and CPU time of each way to decode, for one model on one thread.

The length penalty is chosen on the dev text, and every way is scored on the test text.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import sacrebleu
import torch
from threadpoolctl import threadpool_limits

from mtsweep.datasets.text import stored_lines
from mtsweep.models.length_penalty import DevText, choose_length_penalty
from mtsweep.models.settings import DecodingSettings
from mtsweep.models.translator import Translator
from mtsweep.orchestrator.metrics.chrf import Chrf


def timed[Result](work: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("model", type=Path, help="the folder of a model that writes one language")
    options.add_argument("--trained-tokens", type=int, required=True, help="its updates times its batch_tokens")
    for text in ("dev", "test"):
        options.add_argument(f"--{text}", type=Path, nargs=2, metavar=("SOURCE", "REFERENCE"), required=True)
    arguments = options.parse_args()
    dev, dev_references, test, references = map(stored_lines, (*arguments.dev, *arguments.test))
    torch.set_num_threads(1)
    threadpool_limits(1, "blas")
    chrf, choosing = Chrf(), []

    def utility(samples: Sequence[str]) -> list[float]:
        utilities, seconds = timed(chrf.utility, samples)
        choosing.append(seconds)
        return utilities.tolist()

    def dev_score(outputs: list[str], indices: list[int]) -> float:
        return chrf.measure(outputs, [[dev_references[index] for index in indices]]).score

    translator = Translator(arguments.model, DecodingSettings(), "cpu", utility=utility)
    choice, seconds = timed(choose_length_penalty, translator, [DevText(dev, dev_score)], arguments.trained_tokens)
    print(f"Chose a penalty of {choice.penalty} on {choice.lines} dev lines in {seconds:.1f} CPU-seconds.\n")
    print("| Decoding | chrF | BLEU | Characters, against the references | Lines a CPU second |\n|---|---|---|---|---|")
    ways = {
        "Beam 5, penalty 1": DecodingSettings(),
        f"Beam 5, penalty {choice.penalty}": DecodingSettings(length_penalty=choice.penalty),
        "One sample": DecodingSettings(method="sample"),
        "MBR": DecodingSettings(method="mbr"),
    }
    for name, decoding in ways.items():
        translator.decoding = decoding
        outputs, seconds = timed(translator.translate, test)
        bleu, length = sacrebleu.corpus_bleu(outputs, [references], force=True), len("".join(outputs))
        figures = f"{chrf.measure(outputs, [references]).score:.1f} | {bleu.score:.1f}"
        print(f"| {name} | {figures} | {length / len(''.join(references)):.2f} | {len(test) / seconds:.0f} |")
    print(f"\nOf MBR's {seconds:.1f} CPU-seconds, choosing among the samples took {sum(choosing):.1f}.")


if __name__ == "__main__":
    main()
