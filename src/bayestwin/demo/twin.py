"""Run the PyMC twin in a process of its own. In a thread, importing and compiling would freeze the page.

The two sides exchange lines of JSON. The worker ends when its input does, so it cannot outlive the server.
"""

import asyncio
import json
import os
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

PATIENCE = 300  # seconds; a first compilation on a slow machine takes a fraction of this
LONGEST_REPLY = 2**24  # bytes


@dataclass(frozen=True)
class Outcome:
    verdict: str  # or "failed"
    sentences: list[str]
    draws: dict[str, list[Any]] | None = None  # each variable by chain and draw


class Twin:
    """Starts the worker on first use, and keeps it, so that only the first run waits for PyMC to load."""

    def __init__(self) -> None:
        self._worker: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()
        self._closed = False

    async def verify(self, tab: str, sent: Mapping[str, Any], seed: int) -> Outcome:
        async with self._turn:
            try:
                return await asyncio.wait_for(self._ask(json.dumps([tab, sent, seed])), PATIENCE)
            except (OSError, EOFError):  # which includes running out of time
                self._kill()
                return Outcome("failed", ["PyMC stopped without an answer. Run it again."])

    async def _ask(self, request: str) -> Outcome:
        if self._closed:
            raise EOFError
        if self._worker is None or self._worker.returncode is not None:
            self._worker = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "bayestwin.demo.worker"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                limit=LONGEST_REPLY,
                start_new_session=True,  # Ctrl-C is for the server, which then stops the worker
            )
        assert self._worker.stdin and self._worker.stdout
        self._worker.stdin.write(f"{request}\n".encode())
        return Outcome(**json.loads(await self._worker.stdout.readuntil()))

    def close(self) -> None:
        self._closed = True  # or a run that is waiting its turn would start another worker
        self._kill()

    def _kill(self) -> None:
        worker, self._worker = self._worker, None
        if worker is None or worker.returncode is not None:
            return
        with suppress(OSError):  # it has just ended by itself
            if sys.platform == "win32":
                worker.kill()
            else:
                os.killpg(worker.pid, signal.SIGKILL)  # with any compiler that it has started
