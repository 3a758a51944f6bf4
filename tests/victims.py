"""Runs commands in processes of their own, to which something happens."""

import contextlib
import multiprocessing
import os
import resource
import shlex
import signal
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

# Forked from a process that has imported everything and computed nothing, a command starts at once.
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        "ida_nmt_cli.commands",
        "ida_nmt.experiments.sequences",
        "ida_nmt.report.page",
        "ida_nmt.stages.adaptation.run",
        "ida_nmt.stages.scratch.preparation",
        "ida_nmt.stages.scratch.run",
        "sacremoses",
        "torch._dynamo",
    ]
)
_CHANGES = {"os.rename", "os.remove", "os.rmdir", "os.mkdir"}


@dataclass(frozen=True)
class AtChange:
    """Sends `signal` just before the process makes its `count`th change to a file or a folder."""

    signal: int
    count: int

    def arm(self):
        changes, pid = [0], os.getpid()

        def watch(event, arguments):
            if os.getpid() == pid and (event in _CHANGES or (event == "open" and arguments[2] & os.O_CREAT)):
                changes[0] += 1
                if changes[0] == self.count:
                    os.kill(pid, self.signal)

        sys.addaudithook(watch)
        return changes


@dataclass(frozen=True)
class AfterSeconds:
    signal: int
    seconds: float

    def arm(self):
        timer = threading.Timer(self.seconds, os.kill, (os.getpid(), self.signal))
        timer.daemon = True
        timer.start()


class KillAfterFork:
    def arm(self):
        os.register_at_fork(after_in_parent=lambda: os.kill(os.getpid(), signal.SIGKILL))


@dataclass(frozen=True)
class FileLimit:
    """The first write past `size` bytes of a file fails, as on a full disk; or is `fatal`, with the file half done."""

    size: int
    fatal: bool = False

    def arm(self):
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if self.fatal else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (self.size, self.size))


@dataclass(frozen=True)
class MemoryLimit:
    """`more` bytes than the process has when it starts."""

    more: int

    def arm(self):
        limit = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + self.more
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


@dataclass(frozen=True)
class Outcome:
    status: int  # negative for a fatal signal
    stderr: str
    seconds: float
    changes: int


def _victim(folder, command, fault, stderr, changes):
    from ida_nmt_cli.main import main

    os.chdir(folder)
    os.dup2(stderr.fileno(), 2)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    counted = AtChange(0, 0).arm()
    if fault:
        fault.arm()
    try:
        main(shlex.split(command))
    finally:
        changes.value = counted[0]


def run(folder, command, fault=None):
    """Waits until the command and all its workers are gone."""
    reader, writer = _CONTEXT.Pipe(duplex=False)
    changes = _CONTEXT.Value("i", 0, lock=False)
    process = _CONTEXT.Process(target=_victim, args=(Path(folder).resolve(), command, fault, writer, changes))
    process.start()
    writer.close()
    started, stderr = time.monotonic(), b""
    with contextlib.closing(reader):
        while reader.poll(120) and (some := os.read(reader.fileno(), 2**16)):
            stderr += some
        assert reader.poll(0), f"{command}: a process is still running after {fault}"
    process.join()
    return Outcome(process.exitcode, stderr.decode(), time.monotonic() - started, changes.value)
