import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from bayestwin.cli import run

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "reference"
OPT_IN = {"shared": "also run the tests that read ../shared", "browser": "also run the tests that need Chromium"}


def pytest_addoption(parser):
    for marker, text in OPT_IN.items():
        parser.addoption(f"--{marker}", action="store_true", help=text)


def pytest_collection_modifyitems(config, items):
    """Leave out what was not asked for. What was asked for fails, not skips, when its needs are missing."""

    def needs(item):
        marks = {mark.name for mark in item.iter_markers()} & OPT_IN.keys()
        return marks | ({"shared"} if "reference" in item.fixturenames else set())

    left_out = [item for item in items if not all(config.getoption(need) for need in needs(item))]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture(scope="session")
def reference():
    """The folder of public reference data."""
    return REFERENCE


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return call
