"""Ctrl-C and SIGTERM."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_STOPS = signal.SIGINT, signal.SIGTERM


@contextmanager
def on_stop_signal(handle: Callable[[int], None]) -> Iterator[None]:
    """Only the main thread can take signals, and one that is ignored stays so."""
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in _STOPS if is_main and signal.getsignal(number) not in (signal.SIG_IGN, None)]
    before = {number: signal.signal(number, lambda number, _: handle(number)) for number in taken}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def stop_put_off() -> Iterator[list[int]]:
    """A signal acts only at the end of the block, which finds it in the list. A second Ctrl-C acts at once."""
    received: list[int] = []

    def note(number: int) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    with on_stop_signal(note):
        yield received
    for number in received[:1]:
        signal.raise_signal(number)
