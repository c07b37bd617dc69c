"""A progress bar on standard error for long work: shown on a terminal, absent in a pipe."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

QUIET_SECONDS = 0.3  # quicker work would only flicker
_busy = ContextVar("busy", default=False)  # work inside a bar shows none of its own


def on_a_terminal() -> bool:
    return bool(sys.stderr and sys.stderr.isatty())


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with the amount of work done so far."""
    if _busy.get() or not on_a_terminal():
        yield lambda done: None
        return

    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(description, total=total)
    began = time.monotonic()

    def report(done: float) -> None:
        bar.update(task, completed=done)
        if time.monotonic() - began > QUIET_SECONDS:
            bar.start()

    token = _busy.set(True)
    try:
        yield report
    finally:
        _busy.reset(token)
        if bar.live.is_started:
            bar.stop()
