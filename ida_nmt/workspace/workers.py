"""One function over a stream of jobs, on all cores."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, islice
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from ida_nmt.workspace.machine import usable_cores
from ida_nmt.workspace.signals import stop_put_off
from ida_nmt.workspace.streams import ahead

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_work: Callable[[Any], Any]


def _die_with_parent() -> None:
    """The workers of a killed process would wait for jobs forever, and hold its locks."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _start_worker(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    threadpool_limits(1)  # BLAS threads in every worker would fight over the cores
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports Ctrl-C
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _in_worker(argument: Any) -> Any:
    return _work(argument)


def on_all_cores(
    work: Callable[[Any], Outcome], jobs: Iterable[Job], sent: Callable[[Job], Any] = lambda job: job
) -> Iterator[tuple[Job, Outcome]]:
    """Each job with `work(sent(job))`, in order. Only a few jobs are held at a time."""
    jobs, workers = iter(jobs), usable_cores()
    first = list(islice(jobs, 2))
    if len(first) < 2:  # not worth starting processes for
        yield from ((job, work(sent(job))) for job in first)
        return
    # Forking shares the models that `work` holds, and works in scripts without a __main__ guard.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    with ProcessPoolExecutor(workers, context, _start_worker, (work,)) as pool:
        with stop_put_off():  # Python drops an interrupt that comes while it forks
            pool.submit(int)
        started = ((job, pool.submit(_in_worker, sent(job))) for job in chain(first, jobs))
        for job, outcome in ahead(started, 2 * workers):
            yield job, outcome.result()
