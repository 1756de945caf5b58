"""Print the builtin parser's accuracy from raw text, and its speed, on a file of labelled sentences."""

import argparse
import time
from pathlib import Path

from mtsweep.datasets.bunsetsu.builtin import WEIGHTS, BuiltinParser
from mtsweep.datasets.bunsetsu.treebank import accuracy, read_treebank


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("gold", type=Path, help="JSON Lines with `bunsetsu` and `heads`, gzipped or not")
    options.add_argument("--weights", type=Path, default=WEIGHTS, help="default: the shipped weights")
    options.add_argument("--no-heads", action="store_true", help="find bunsetsu only")
    args = options.parse_args()

    gold = read_treebank(args.gold)
    lines = [sentence.text for sentence in gold]
    parser = BuiltinParser(args.weights)
    # One pass only: a second would find every word already in the parser's cache.
    started = time.process_time()
    parses = parser.parse(lines, heads=not args.no_heads)
    seconds = time.process_time() - started

    spans, dependencies = accuracy(gold, parses)
    print(f"sentences                 {len(lines):,}")
    print(f"mean characters           {sum(map(len, lines)) / len(lines):.1f}")
    print(f"span F1                   {spans:.2f}")
    if not args.no_heads:
        print(f"dependency F1             {dependencies:.2f}")
    print(f"sentences per CPU-second  {len(lines) / seconds:,.0f}")


if __name__ == "__main__":
    main()
