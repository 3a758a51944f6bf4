"""Progress on stderr: a bar on a terminal, and a log line now and then anywhere else."""

import logging
import time
from datetime import timedelta
from functools import cache
from types import TracebackType
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.console import Console

log = logging.getLogger("ida_nmt")

_SECONDS_BETWEEN_LINES = 30


@cache
def console() -> "Console":
    from rich.console import Console

    return Console(stderr=True)


class Progress:
    """Silent unless the `ida_nmt` logger shows INFO. `total` may be unknown."""

    def __init__(self, label: str, unit: str, total: int | None = None, done: int = 0) -> None:
        self.label, self.unit, self.total = label, unit, total
        self.done = self._done_at_start = done
        self._started = self._last_line = time.monotonic()
        self._on_terminal = log.isEnabledFor(logging.INFO) and console().is_terminal

    def __enter__(self) -> Self:
        if self._on_terminal:
            from rich import progress

            self._bar = progress.Progress(
                progress.TextColumn(self.label, markup=False),
                progress.BarColumn(bar_width=20),
                progress.TextColumn("{task.description}", markup=False),
                console=console(),
                transient=True,
                redirect_stdout=False,
                refresh_per_second=2,
            )
            self._task = self._bar.add_task("", total=self.total, completed=self.done)
            self._bar.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        if self._on_terminal:
            self._bar.stop()

    def advance(self, amount: int = 1, detail: str = "") -> None:
        """`detail` takes the place of the plain rate."""
        self.done += amount
        now = time.monotonic()
        rate = (self.done - self._done_at_start) / max(now - self._started, 1e-9)
        count = f"{self.done:,}" if self.total is None else f"{self.done:,}/{self.total:,}"
        status = f"{count} {self.unit}, {detail or f'{rate:,.1f}/s'}"
        if self.total is not None and rate:
            status += f", {timedelta(seconds=round((self.total - self.done) / rate))} left"
        if self._on_terminal:
            self._bar.update(self._task, completed=self.done, description=status)
        elif now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            log.info("%s: %s", self.label, status)
