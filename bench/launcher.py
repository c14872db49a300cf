"""Runs a command with its memory capped, and writes what it cost: `launcher.py REPORT BYTES COMMAND...`.

A child's peak size starts at its parent's, so this process imports next to nothing.
"""

import os
import resource
import sys
import time


def main(report: str, cap: str, *command: str) -> None:
    start = time.monotonic()
    child = os.fork()
    if child == 0:
        resource.setrlimit(resource.RLIMIT_DATA, (int(cap), int(cap)))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))  # only to end a hung command
        os.execv(command[0], command)
    _, status, usage = os.wait4(child, 0)
    figures = usage.ru_utime + usage.ru_stime, time.monotonic() - start, 1024 * usage.ru_maxrss
    with open(report, "w") as file:  # noqa: PTH123 (pathlib is large)
        print(os.waitstatus_to_exitcode(status), *figures, file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
