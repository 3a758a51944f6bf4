"""Runs a command while watching its memory."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

IDA_NMT = Path(sys.executable).with_name("ida-nmt")


def watch(*command: object) -> tuple[str, list[float]]:
    """Returns the command's standard output, and its resident memory in GB ten times a second."""
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen([str(part) for part in command], stdout=output)
        memory = []
        while process.poll() is None:
            memory.append(process.memory_info().rss / 1e9)
            time.sleep(0.1)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        output.seek(0)
        return output.read(), memory
