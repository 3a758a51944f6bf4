"""Results go to standard output, and the log to standard error."""

import json
import logging
import os
import sys
from collections.abc import Callable

import click

from ida_nmt.stages.common import Result
from ida_nmt.stages.launch import is_first_rank
from ida_nmt.workspace.progress import console, log


class _ConsoleHandler(logging.Handler):
    """Writes through the progress bars' console, so that lines appear above a running bar."""

    def emit(self, record: logging.LogRecord) -> None:
        warning = "Warning: " if record.levelno >= logging.WARNING else ""
        console().out(warning + record.getMessage(), highlight=False)


def log_to_the_console() -> None:
    log.handlers, log.propagate = [_ConsoleHandler()], False
    log.setLevel(logging.INFO)
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


def show(result: Result, as_json: bool, as_text: Callable[[Result], str]) -> None:
    if is_first_rank():
        click.echo(json.dumps(result) if as_json else as_text(result))
