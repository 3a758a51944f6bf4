"""Runs a command, and measures its time and memory."""

import contextlib
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

import psutil

IDA_NMT = Path(sys.executable).with_name("ida-nmt")
PEERS = Path(__file__).with_name("peers")


@dataclass
class Measured:
    seconds: float = 0.0
    gigabytes: float = 0.0  # the peak of the largest process
    output: str = ""
    memory: list[float] = field(default_factory=list)  # that process, ten times a second


def _follow(process: psutil.Popen, measured: Measured, over: threading.Event) -> None:
    while not over.wait(0.1 if len(measured.memory) > 10 else 0.02):
        with contextlib.suppress(psutil.Error):
            measured.memory.append(max(each.memory_info().rss for each in [process, *process.children(True)]) / 1e9)


@contextlib.contextmanager
def watched(*command: object, **options: object):
    """Yields the process, and the measures, which are complete after the block."""
    measured, over, started = Measured(), threading.Event(), time.perf_counter()
    with psutil.Popen([str(part) for part in command], stdout=subprocess.PIPE, text=True, **options) as process:
        threading.Thread(target=_follow, args=(process, measured, over), daemon=True).start()
        try:
            yield process, measured
        finally:
            over.set()
    measured.seconds, measured.gigabytes = time.perf_counter() - started, max(measured.memory, default=0)


def measure(*command: object, **options: object) -> Measured:
    with tempfile.TemporaryFile("w+") as log, watched(*command, stderr=log, **options) as (process, measured):
        measured.output = process.stdout.read()
        if process.wait():
            log.seek(0)
            raise RuntimeError(f"{' '.join(process.args)} failed:\n{log.read()[-3000:]}")
    return measured


def flags(**options: object) -> list[str]:
    """Keyword arguments of the Python API, as the command line takes them."""
    words = []
    for key, value in options.items():
        name = key.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{name}" if value else f"--no-{name}")
        elif key == "domains":
            words += [f"--domain={domain}={corpus}" for domain, corpus in value.items()]
        else:
            words.append(f"--{name}={value}")
    return words


def ours(command: str, *arguments: object, cwd: Path | None = None, **options: object) -> Measured:
    return measure(IDA_NMT, *command.split(), *arguments, *flags(**options), cwd=cwd)


def peer(script: str, *arguments: object) -> Measured:
    return measure(sys.executable, PEERS / f"{script}.py", *arguments)
