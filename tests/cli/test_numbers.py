import subprocess
import sys

import pytest


@pytest.mark.parametrize("typed", [["16", "8", "2", "64"], ["16,8,", "2", "64"], ["[16, 8, 2, 64]"]])
def test_json_holds_the_posterior_and_each_predictive(cli, typed):
    outcome = cli("numbers", *typed, "--exact-only", "--json")
    record = outcome.json
    assert (outcome.status, record["verdict"]) == (0, None)
    assert (record["map"], record["mle"]) == ("powers of 2", "powers of 2 except 32")
    assert record["posterior"]["powers of 2"] == pytest.approx(0.973536, abs=5e-7)
    assert record["posterior"]["odd"] == 0
    assert record["predictive"]["32"] == pytest.approx(1 - record["posterior"]["powers of 2 except 32"])
    assert (record["predictive_map"]["32"], record["predictive_map"]["6"]) == (1, 0)
    assert sum(record["next_example"].values()) == pytest.approx(1)


@pytest.mark.parametrize(
    "arguments",
    [
        "16 8 2 64",
        "1 99 --hypotheses tenenbaum",
        "16 8 2 51 --hypotheses tenenbaum --outlier-rate 0.2",
        "128 --range 100..200 --likelihood weak --prior uniform",
        "2 4 8 16 32 64 " * 100,
    ],
    ids=["classic", "3 survive", "noisy", "weak", "certain"],
)
def test_the_twins_agree(cli, arguments):
    outcome = cli("numbers", *arguments.split(), "--json")
    assert (outcome.status, outcome.json["verdict"]) == (0, "agree")
    leader = outcome.json["summary"][outcome.json["map"]]
    assert leader["sampled_mean"] == pytest.approx(leader["exact_mean"], abs=4 * leader["exact_sd"] / 60)


def test_the_text_shows_ties_the_history_and_the_verdict(cli):
    out = cli("numbers", 16, 8, "--likelihood", "weak", "--history", "--top", 2).out
    assert "MAP: even\nMLE: a tie of 7: even, multiples of 4," in out
    assert "and 5 more" in out
    assert "(prior)" in out
    assert "AGREE" in out


def test_the_history_runs_from_the_prior_to_the_posterior(cli):
    record = cli("numbers", 16, 8, 2, "--history", "--exact-only", "--json").json
    assert [step["example"] for step in record["history"]] == [None, 16, 8, 2]
    leader = [step["posterior"]["powers of 2"] for step in record["history"]]
    assert (leader[0], leader[-1]) == pytest.approx((0.1 / 3.802, record["posterior"]["powers of 2"]))


def test_the_prior_options_reach_the_model(cli):
    assert cli("numbers", 16, "--weight", "even", 100, "--exact-only", "--json").json["map"] == "even"
    options = "--hypotheses tenenbaum --rule-share 0 --interval-scale 0.01 --exact-only --json"
    assert cli("numbers", 16, *options.split()).json["map"] == "interval 16..16"


def test_the_reading_options_reach_the_file(cli, tmp_path):
    (path := tmp_path / "mine.csv").write_text("name:members:prior\na:2:1.500\nb:2:500\n")
    options = "--separator : --decimal , --exact-only --json"
    assert cli("numbers", 2, "--hypotheses", path, *options.split()).json["posterior"]["a"] == pytest.approx(
        0.75
    )


def test_a_concepts_name_stays_text_and_its_file_is_never_overwritten(cli, tmp_path):
    path, text = tmp_path / "mine.csv", "name,members\n[bold]<b>$a_$b\x1b[2J,2 4\nall,1..100\n"
    path.write_text(text)
    assert "MAP: [bold]<b>$a_$b\\x1b[2J" in cli("numbers", 2, "--hypotheses", path, "--exact-only").out
    assert cli("numbers", 2, "--hypotheses", path, "--report", path).status == 2
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "no examples"),
        ("101", "outside the range"),
        ("-- 16 -3", "cannot read '-3'"),
        ("16 --sheet one", "needs a file"),
        ("sixteen", "cannot read 'sixteen'"),
        ("16 --range 1000000000000", "limit"),
        ("16 --hypotheses missing.csv", "no file 'missing.csv'"),
        ("16 --rule-share 0.5", "need --hypotheses tenenbaum"),
        ("16 --weight odd -1", "negative"),
        ("16 --weight odd 1 --prior uniform", "Drop one"),
        ("16 17 --weight any 0", "explains the examples"),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, message):
    outcome = cli("numbers", *arguments.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err


def test_exact_only_loads_no_heavy_library():
    script = """
import sys
from bayestwin.cli import run
for extra in ([], ["--json"]):
    assert run(["numbers", "16", "--hypotheses", "tenenbaum", "--history", "--exact-only", *extra]) == 0
assert not {"scipy", "pandas", "pymc", "pytensor"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
