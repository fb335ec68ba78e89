"""Runs a command, and writes its seconds and peak megabytes to a file.

A child's peak memory starts at its parent's, so the parent must be as small as this.
"""

import os
import sys
import time

report, *command = sys.argv[1:]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
seconds = time.perf_counter() - start
with open(report, "w") as out:  # noqa: PTH123
    print(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), file=out)
sys.exit(bool(status))
