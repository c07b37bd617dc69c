"""What a tab is: controls, a way from their values to an exact answer, and a picture of that."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from htmltools import TagList

from bayestwin.demo.controls import Controls, read_controls


@dataclass(frozen=True)
class Tab:
    name: str
    title: str
    controls: Controls
    solve: Callable[..., Any]  # takes each control's value by name; raises `Fault`
    draw: Callable[..., TagList]  # takes the answer, and PyMC's draws or None
    has_twin: bool = True

    def answer(self, sent: Mapping[str, Any]) -> Any:
        return self.solve(**read_controls(self.controls, sent))
