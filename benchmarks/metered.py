"""Runs a command, and writes its CPU seconds, seconds and peak megabytes to a file: metered.py FILE COMMAND ...

Linux counts the memory of the process that starts a command towards the command's peak, so this one stays small.
"""

import os
import sys
import time

if __name__ == "__main__":
    _, file, *command = sys.argv
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    with open(file, "w") as figures:  # noqa: PTH123  # pathlib would add to the peak
        print(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / 1024, file=figures)
    sys.exit(os.waitstatus_to_exitcode(status))
