"""Translates standard input with CTranslate2 on one thread. Arguments: the model, the precision and the batch size."""

import sys

import ctranslate2


def main() -> None:
    translator = ctranslate2.Translator(sys.argv[1], compute_type=sys.argv[2], inter_threads=1, intra_threads=1)
    sources, size = [line.split() for line in sys.stdin], int(sys.argv[3])
    order, outputs = sorted(range(len(sources)), key=lambda line: len(sources[line])), {}
    for start in range(0, len(order), size):
        lines = order[start : start + size]
        batch = [sources[line] for line in lines]
        found = translator.translate_batch(batch, beam_size=5, max_decoding_length=2 * len(batch[-1]) + 20)
        outputs |= {line: " ".join(result.hypotheses[0]) for line, result in zip(lines, found, strict=True)}
    print(*(outputs[line] for line in range(len(sources))), sep="\n")


if __name__ == "__main__":
    main()
