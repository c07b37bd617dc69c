import pandas as pd
import pytest
from scipy import stats

SCRIPT = """
import pymc as pm
from scipy import stats
print("chatter")
with pm.Model() as model:
    pm.Binomial("k", 10, pm.Beta("p", 1, 1), observed=7)
claim = {"p": stats.beta(%s)}
"""


def write(path, text):
    path.write_text(text)
    return path


@pytest.fixture
def draws(tmp_path):
    index = pd.MultiIndex.from_product([range(4), range(500)], names=["chain", "draw"])
    pd.DataFrame({"p": stats.beta(8, 4).rvs(2000, random_state=0)}, index).to_csv(tmp_path / "draws.csv")
    return tmp_path / "draws.csv"


def test_a_python_file_is_checked_and_its_chatter_stays_out_of_the_json(cli, tmp_path):
    right, wrong = (
        cli("check", write(tmp_path / "coin.py", SCRIPT % numbers), "--json") for numbers in ("8, 4", "4, 8")
    )
    assert (right.status, right.json["verdict"], wrong.status) == (0, "agree", 1) and "swapped" in wrong.json[
        "causes"
    ][0]


def test_saved_draws_against_a_claim_in_a_file_or_on_the_line(cli, tmp_path, draws):
    assert cli("check", write(tmp_path / "coin.py", SCRIPT % "8, 4"), draws).status == 0
    assert cli("check", draws, "--claim", "theta=beta(a=8, b=4)", "--name", "theta=p").status == 0
    assert cli("check", draws, "--claim", "P=beta(16 / 2, 4)").status == 0
    assert cli("check", draws, "--claim", "p=0.67+-0.13").status == 0
    assert cli("check", draws, "--claim", "p=beta(8, 5)").status == 1
    assert cli("check", write(tmp_path / "few.csv", "p\n0.5\n0.6\n"), "--claim", "p=beta(8, 4)").status == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\n1 / 0\n", "line 2: ZeroDivisionError"),
        ("def (\n", "line 1"),
        ("x = 1\n", "define one of claim"),
        ("raise SystemExit(0)", "exits"),
    ],
)
def test_a_broken_file_is_bad_input(cli, tmp_path, text, message):
    outcome = cli("check", write(tmp_path / "broken.py", text))
    assert outcome.status == 2 and message in outcome.err and "Traceback" not in outcome.err


def test_a_claim_on_the_line_is_never_run(cli, tmp_path, draws):
    assert cli("check", draws, "--claim", f"p=beta(open({str(tmp_path / 'made')!r}, 'w'), 1)").status == 2
    assert not (tmp_path / "made").exists()


def test_validate_gives_every_model_and_planted_mistake_its_verdict(cli):
    outcome = cli("validate", "--json")
    checks = outcome.json["checks"]
    assert outcome.status == 0 and all(check["verdict"] == check["expected"] for check in checks)
    assert {check["verdict"] for check in checks} == {"agree", "disagree", "inconclusive"}
