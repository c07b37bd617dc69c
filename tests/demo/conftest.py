import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

import pytest


@dataclass
class Demo:
    process: subprocess.Popen
    address: str
    port: int


@contextmanager
def running_demo():
    command = [sys.executable, "-m", "bayestwin", "demo", "--port", "0", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, start_new_session=True) as process:
        try:
            address = re.search(r"http://[\d.]+:(\d+)", process.stdout.readline())
            yield Demo(process, address[0], int(address[1]))
        finally:
            process.terminate()
        assert process.stderr.read() == ""


@pytest.fixture(scope="module")
def demo():
    with running_demo() as running:
        yield running


@pytest.fixture
def own_demo():
    """For a test that stops it."""
    with running_demo() as running:
        yield running
