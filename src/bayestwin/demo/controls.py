"""The controls of a tab: each writes its own HTML, and reads back what the browser sends for it.

They are plain HTML controls, because Shiny's own wait 250 ms before they report a change.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from htmltools import Tag, TagChild, tags

from bayestwin.errors import BayestwinError, InputError, LimitError


class Fault(InputError):
    """Bad input, and the control beside which to say so."""

    def __init__(self, control: str, message: str) -> None:
        super().__init__(message[:1].upper() + message[1:])
        self.control = control


@contextmanager
def blame(control: str) -> Iterator[None]:
    try:
        yield
    except BayestwinError as error:
        # The page plays on 1..100 alone, so that remedy of the library's does not apply here.
        raise Fault(control, str(error).replace(", or change the range", "")) from None


@dataclass(frozen=True)
class Control:
    name: str
    label: str
    _: KW_ONLY
    when: Mapping[str, Sequence[str]] = field(default_factory=dict)  # shown only under these choices

    def _framed(self, *parts: TagChild) -> Tag:
        message = tags.p(class_="fault", role="alert")
        return tags.div(
            *parts, message, class_="control", data_name=self.name, data_when=json.dumps(self.when)
        )


@dataclass(frozen=True)
class Choice(Control):
    options: Mapping[str, str]  # value: label; the first is the default

    def html(self) -> Tag:
        buttons = [
            tags.label(
                tags.input(type="radio", name=self.name, value=value, checked=i == 0), tags.span(label)
            )
            for i, (value, label) in enumerate(self.options.items())
        ]
        return self._framed(tags.fieldset(tags.legend(self.label), tags.div(buttons, class_="choices")))

    def read(self, sent: str) -> str:
        if sent not in self.options:
            raise InputError(f"choose one of {', '.join(self.options.values())}.")
        return sent


@dataclass(frozen=True)
class Slider(Control):
    stops: Sequence[float]  # the browser sends a position among these
    default: float

    def html(self) -> Tag:
        slider = tags.input(
            type="range",
            name=self.name,
            class_="form-range",
            max=len(self.stops) - 1,
            value=self.stops.index(self.default),
            data_stops=json.dumps([written(stop) for stop in self.stops]),
        )
        return self._framed(tags.label(self.label, tags.span(class_="reading"), slider))

    def read(self, sent: str) -> float:
        stops = {str(position): stop for position, stop in enumerate(self.stops)}
        if sent not in stops:
            raise InputError("the slider is off its scale. Move it.")
        return stops[sent]


@dataclass(frozen=True)
class Text(Control):
    default: str = ""
    example: str = ""
    rows: int = 2
    longest: int = 5000  # characters; `static/page.js` sends no more than 20,000
    clicked: bool = False  # clicks on the picture add to it, so it gets buttons to take them back

    def html(self) -> Tag:
        box = tags.textarea(
            self.default,
            name=self.name,
            class_="form-control",
            rows=self.rows,
            placeholder=self.example,
            spellcheck="false",
        )
        buttons = [
            tags.button(label, type="button", class_="btn btn-sm btn-outline-secondary", data_edit=edit)
            for edit, label in [("undo", "Remove last"), ("clear", "Clear")]
        ]
        return self._framed(
            tags.label(self.label, box),
            tags.div(buttons, class_="edits") if self.clicked else None,
        )

    def read(self, sent: str) -> str:
        if len(sent) > self.longest:
            raise LimitError(f"this is past the page's limit of {self.longest:,} characters. Shorten it.")
        return sent


type Controls = Sequence[Choice | Slider | Text]


def read_controls(controls: Controls, sent: Mapping[str, Any]) -> dict[str, Any]:
    values = {}
    for control in controls:
        with blame(control.name):
            values[control.name] = control.read(str(sent.get(control.name, "")))
    return values


def decades(lowest: int, highest: int, steps: Sequence[float] = (1, 2, 5)) -> list[float]:
    """Round stops for a logarithmic slider, from 10^lowest to 10^highest."""
    stops = [float(f"{step}e{power}") for power in range(lowest, highest) for step in steps]
    return [*stops, float(f"1e{highest}")]


def written(number: float) -> str:
    """100,000 and 0.001 as they are, and longer powers of ten as 10⁹."""
    digits, power = f"{number:e}".split("e")
    if float(digits) == 1 and not -4 < int(power) < 6:
        return "10" + str(int(power)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{number:,.10g}".replace("-", "−")
