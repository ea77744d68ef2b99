"""Times a whole process from outside."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

WIKIBENCH = [sys.executable, "-m", "wikibench_lib"]


class Measured(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


def measure(command: Sequence[object], env: dict[str, str], started: Callable[[int], None] | None = None) -> Measured:
    with tempfile.TemporaryFile("w+") as log:
        begun = time.monotonic()
        process = subprocess.Popen(list(map(str, command)), env=os.environ | env, stdout=log, stderr=log)
        if started:
            started(process.pid)
        _, status, used = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()[-3000:]}")
    per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return Measured(time.monotonic() - begun, used.ru_utime + used.ru_stime, used.ru_maxrss / per_megabyte)
