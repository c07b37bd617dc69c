"""For test suites."""

from typing import Any

from bayestwin.validation.check import check
from bayestwin.validation.result import Result

SHOWN = ["exact_mean", "sampled_mean", "exact_sd", "sampled_sd", "ess_bulk", "r_hat"]


def assert_agree(exact: Any, subject: Any, **options: Any) -> Result:
    """Raise `AssertionError` unless `bt.check`, given the same arguments, agrees.

    An inconclusive check fails too.
    """
    __tracebackhide__ = True
    result = check(exact, subject, **options)
    if result.verdict != "agree":
        table = result.table[SHOWN].to_string(max_rows=20) if result.can_show_table else ""
        raise AssertionError(f"{result}\n\n{table}\n\nseed={result.seed}")
    return result
