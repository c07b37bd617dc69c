import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("arguments", "key", "value"),
    [
        ("--epsilon 0.1 --delta 0.05 --hypotheses 100", "n", 415),
        ("--epsilon 0.1 --delta 0.05 --hypotheses 100 --one-sided", "n", 381),
        ("--n 400 --delta 0.05 --hypotheses 1e3", "epsilon", 0.115090),
        ("--n 200 --epsilon 0.03", "delta", 1.39535),
        ("--epsilon 0.05 --delta 0.05 --vc 10", "n", 452957),
        ("--n 400 --delta 0.05 --hypotheses 1000 --training-error 0.1", "test_error", 0.215090),
    ],
)
def test_the_third_value_in_json_and_in_words(cli, arguments, key, value):
    outcome = cli("bound", *arguments.split(), "--json")
    assert (outcome.status, outcome.err) == (0, "")
    assert outcome.json[key] == pytest.approx(value, abs=5e-6)
    assert all(outcome.json[name] for name in ("n", "epsilon", "delta", "bound"))
    assert str(value) in cli("bound", *arguments.split()).out


def test_the_plain_vc_bound_points_to_sauers_sum(cli):
    arguments = ["bound", "--epsilon", 0.05, "--delta", 0.05, "--vc", 10]
    tighter = cli(*arguments, "--sauer", "--json").json["n"]
    assert f"Sauer's sum is tighter than n^d + 1: it gives N = {tighter}." in cli(*arguments).out


def test_an_astronomical_set_is_vacuous_in_strict_json(cli):
    arguments = ["bound", "--n", 100, "--epsilon", 0.1, "--hypotheses", "2^100000"]
    record = cli(*arguments, "--json").json
    assert (record["delta"], record["hypotheses"], record["vacuous"]) == (None, None, True)
    assert record["log10_hypotheses"] == pytest.approx(30102.9996)
    assert "vacuous" in cli(*arguments).out


def test_exact_adds_the_coins(cli):
    arguments = ["bound", "--n", 100, "--epsilon", 0.1, "--exact"]
    assert "exact      0.0352" in cli(*arguments).out
    assert cli(*arguments, "--trials", 50, "--json").json["coins"]["trials"] == 50
    assert "not run" in cli(*arguments, "--hypotheses", "1e300").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "two of"),
        ("--n 10 --epsilon 0.1 --delta 0.1", "two of"),
        ("--n 10 --epsilon 0", "epsilon"),
        ("--n 10 --delta 1", "delta"),
        ("--n 2.5 --delta 0.1", "whole number"),
        ("--n 10 --delta 0.1 --hypotheses 2*3", "hypotheses"),
        ("--n 10 --delta 0.1 --hypotheses 5 --vc 3", "--vc"),
        ("--n 10 --delta 0.1 --vc 3 --one-sided", "--one-sided"),
        ("--n 10 --delta 0.1 --vc 0", "VC dimension"),
        ("--n 10 --delta 0.1 --sauer", "--vc"),
        ("--n 10 --delta 0.1 --bias 0.2", "--exact"),
        ("--n 10 --delta 0.1 --exact --trials 1000000000", "limit"),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, cause):
    outcome = cli("bound", *arguments.split(), "--json")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert cause in outcome.err


def test_the_command_loads_no_numerical_library():
    script = (
        "import sys; from bayestwin.cli import run;"
        "status = run('bound --epsilon 0.05 --delta 0.05 --vc 10'.split());"
        "sys.exit(status or sorted({'numpy', 'scipy', 'pandas', 'rich'} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
