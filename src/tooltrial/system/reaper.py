"""Ends our children's process groups should we be killed. Runs as a script, on the standard library alone.

It reads `+GROUP` and `-GROUP` lines. Its input closes when its parent ends, however that happens.
"""

import os
import signal
import sys
from contextlib import suppress

if __name__ == "__main__":
    groups: set[int] = set()
    for line in sys.stdin:
        (groups.add if line.startswith("+") else groups.discard)(int(line[1:]))
    for group in groups:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)
