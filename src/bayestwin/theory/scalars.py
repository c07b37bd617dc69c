"""Read rates and counts without numpy. A count may be far too large for a float."""

from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, DecimalException, Overflow, localcontext
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

from bayestwin.errors import InputError, LimitError

type Count = int | float | str | Decimal  # 1000, 1e300 or "2^1000"

WIDE = Context(prec=60, Emax=MAX_EMAX, Emin=MIN_EMIN)
MAX_COUNT = Decimal("1e1000000000000")


def rate(name: str, value: Any, *, zero: bool = False, one: bool = False) -> float:
    """A number between 0 and 1; `zero` and `one` say which ends are allowed."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and (0 < value < 1 or (zero and value == 0) or (one and value == 1))):
        low, high = "at least" if zero else "above", "at most" if one else "below"
        shown = value if is_number else repr(value)
        raise InputError(f"{name} must be a number {low} 0 and {high} 1 (0.05 for 5%), not {shown}.")
    return float(value)


def huge_count(name: str, value: Count, least: int = 1) -> Decimal:
    """A whole number, to 60 digits."""
    too_large = f"{name} is past the limit of 10^(10^12). Choose a smaller value."
    try:
        with localcontext(WIDE):
            number = _read(value)
            is_count = number.is_finite() and number >= least and number == number.to_integral_value()
    except Overflow:
        raise LimitError(too_large) from None
    except DecimalException:
        is_count = False
    if is_count and number > MAX_COUNT:
        raise LimitError(too_large)
    if is_count:
        return number
    raise InputError(
        f"{name} must be a whole number, {least} or more, written like 1000, 1e6 or 2^10, "
        f"not {str(value)[:40]!r}."
    )


def count(name: str, value: Count, most: int, least: int = 1) -> int:
    number = huge_count(name, value, least)
    if number > most:
        limit = f"{most:,}" if most <= 10**9 else f"{most:.0e}"
        raise LimitError(f"{name} is {number:.6g}, and the limit is {limit}. Choose a smaller value.")
    return int(number)


def _read(value: Count) -> Decimal:
    if isinstance(value, Integral) and not isinstance(value, bool):
        # Converting every digit takes quadratic time, and only the leading ones are kept.
        shift = max(0, int(value).bit_length() - 256)
        return (int(value) >> shift) * Decimal(2) ** shift
    base, caret, power = str(value).replace("**", "^").partition("^")
    return (Decimal(base) ** Decimal(power)).copy_sign(Decimal(base)) if caret else Decimal(base)


def as_written(value: float) -> Fraction:
    """The number that a float stands for: 1/10 for 0.1, and 1/3 for 1 / 3."""
    simple = Fraction(value).limit_denominator(1000)
    return simple if abs(value) < 1e6 and float(simple) == value else Fraction(repr(float(value)))
