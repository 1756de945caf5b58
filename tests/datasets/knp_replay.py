"""Stands in for JUMAN or KNP by replaying a recording: `knp_replay.py juman|knp FILE`.

FILE is a JSON object from each request (a line for JUMAN, lines up to EOS for KNP) to what is printed for it.
"""

import json
import sys
from pathlib import Path


def main(program, recording, *flags):
    replies = json.loads(Path(recording).read_bytes())
    request = ""
    for line in sys.stdin:
        request += line
        if program == "juman" or line == "EOS\n":
            print(replies[request], end="", flush=True)
            request = ""


if __name__ == "__main__":
    main(*sys.argv[1:])
