"""Split what is typed on the page into names and numbers. Nothing in it is evaluated."""

import re

from bayestwin.errors import InputError, LimitError

LONGEST_NAME = 60


def named_lines(text: str, example: str) -> dict[str, str]:
    """Lines of `name: value`. The last colon divides them, so a name may hold anything."""
    found = {}
    for number, line in _lines(text):
        name, _, value = (part.strip() for part in line.rpartition(":"))
        if not name or not value:
            raise InputError(f"cannot read line {number}. Write it like '{example}'.")
        if len(name) > LONGEST_NAME:
            raise LimitError(f"the name on line {number} is over {LONGEST_NAME} characters. Shorten it.")
        if name in found:
            raise InputError(f"line {number} names '{name}' again. Remove one of the two.")
        found[name] = value
    return found


def weights(text: str) -> dict[str, float]:
    lines = named_lines(text, "even: 0.5")
    return {name: _number(value, f"the weight of '{name}'") for name, value in lines.items()}


def points(text: str, reach_x: float, reach_y: float) -> tuple[list[float], list[float]]:
    """Lines of `x, y`, each no further from 0 than its reach."""
    xs, ys = [], []
    for number, line in _lines(text):
        words = re.findall(r"[^\s,;()]+", line)
        if len(words) != 2:
            raise InputError(f"line {number} needs two numbers, x and y. Write it like '0.5, -1.2'.")
        x, y = (_number(word, f"line {number}") for word in words)
        if not (abs(x) <= reach_x and abs(y) <= reach_y):
            raise InputError(
                f"line {number} is off the chart. Keep x within ±{reach_x:g} and y within ±{reach_y:g}."
            )
        xs.append(x)
        ys.append(y)
    return xs, ys


def _lines(text: str) -> list[tuple[int, str]]:
    return [(number, line) for number, line in enumerate(text.split("\n"), start=1) if line.strip()]


def _number(word: str, where: str) -> float:
    try:
        return float(word.replace("−", "-"))
    except ValueError:
        raise InputError(f"{where}: cannot read '{word[:40]}'. Write a number, such as 0.5.") from None
