"""Stands in for JUMAN or KNP: `knp_toy.py juman|knp FOLDER [flags]`.

Every character is a morpheme, a bunsetsu ends after a particle, and each depends on the next. If the file
FOLDER/<program>.fault holds `<fault> <n>`, that fault strikes the first n times a sentence contains 罠.
"""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path


def note(path, value):
    with path.open("a", encoding="utf-8") as file:
        print(value, file=file)


def morphemes(text):
    return "".join(f"{character} {character} {character} 名詞 6 普通名詞 1 * 0 * 0 NIL\n" for character in text)


def table(text, heads):
    units = re.findall("[^はがをで]*[はがをで]|.+", text)
    if not heads:
        return "".join(f"*\n{morphemes(unit)}" for unit in units)
    parents = [*range(1, len(units)), -1]
    body = "".join(f"* {head}D <体言>\n{morphemes(unit)}" for head, unit in zip(parents, units, strict=False))
    return f"# S-ID:1 KNP:5.0 DATE:{time.time()}\n{body}"


def sentences(program):
    text = ""
    for line in sys.stdin:
        if program == "juman":
            yield line.removesuffix("\n")
        elif line == "EOS\n":
            yield text
            text = ""
        else:
            text += line.split(" ")[0]


def due_fault(program, folder):
    plan = folder / f"{program}.fault"
    if not plan.exists():
        return None
    fault, times = plan.read_text().split()
    note(folder / "attempts", os.getpid())
    return fault if len((folder / "attempts").read_text().split()) <= int(times) else None


def misbehave(fault, answer, folder):
    """The bytes to print in place of `answer`, if the program lives to print any."""
    match fault:
        case "die":
            os.kill(os.getpid(), signal.SIGKILL)
        case "die_midway":
            os.write(1, answer[: answer.rindex(b"\n", 0, -5) + 1])
            os._exit(3)
        case "hang":
            time.sleep(120)
        case "hang_stubbornly":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            note(folder / "pids", subprocess.Popen(["sleep", "120"]).pid)
            time.sleep(120)
        case "flood":
            while True:
                os.write(1, b"x" * 65536)
        case "chatter":
            sys.stderr.write(";; warning\n" * 50_000)
            return answer
    return {
        "skip": b"",
        "repeat": answer * 2,
        "change_text": answer.replace("罠".encode(), "民".encode()),
        "bad_bytes": answer.replace("罠".encode(), b"\xe7\xbd"),
        "give_up": b"# S-ID:1 KNP:5.0 ERROR:Cannot make mrph\nEOS\n",
    }[fault]


def main(program, folder, *flags):
    folder = Path(folder)
    if "-v" in flags:
        release = folder / f"{program}.release"
        print(program, release.read_text() if release.exists() else "1.0", file=sys.stderr)
        return
    note(folder / "pids", os.getpid())
    for text in sentences(program):
        answer = (morphemes(text) if program == "juman" else table(text, "-bnst" not in flags)) + "EOS\n"
        output = answer.encode()
        if "罠" in text and (fault := due_fault(program, folder)):
            output = misbehave(fault, output, folder)
        sys.stdout.buffer.write(output)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
