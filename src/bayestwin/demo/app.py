"""The page's frame, and the wiring that every tab shares."""

from itertools import count
from pathlib import Path
from typing import Any

from htmltools import Tag, TagList, tags
from shiny import App, Inputs, Outputs, Session, reactive, render, ui

from bayestwin.demo.controls import Fault
from bayestwin.demo.tab import Tab
from bayestwin.demo.tabs import TABS
from bayestwin.demo.twin import Outcome, Twin
from bayestwin.report import style

STATIC = Path(__file__).with_name("static")
COLOURS = {
    "exact": style.EXACT,
    "sampled": style.SAMPLED,
    "bound": style.OTHERS[0],
    "data": style.DATA,
    "prior": style.MUTED,
}

type Sent = dict[str, Any]  # each control's value, as the browser has it


def create_app() -> App:
    twin = Twin()

    def server(input: Inputs, output: Outputs, session: Session) -> None:
        for tab in TABS.values():
            _connect(tab, twin, input, output, session)

    app = App(_page(), server, static_assets={"/static": STATIC})
    app.on_shutdown(twin.close)
    return app


def _page() -> Tag:
    head = ui.head_content(
        tags.link(rel="icon", href="data:,"),
        tags.link(rel="stylesheet", href="static/page.css"),
        tags.style(f":root {{ {' '.join(f'--{name}: {colour};' for name, colour in COLOURS.items())} }}"),
        tags.script(src="static/page.js", defer=True),
    )
    stopped = tags.p("The demo has stopped. Run bayestwin demo again, and reload this page.", id="stopped")
    return ui.page_fluid(
        head,
        ui.busy_indicators.use(spinners=False, pulse=False, fade=False),
        stopped,
        ui.navset_underline(
            ui.nav_control(tags.h1("bayestwin")),
            *(ui.nav_panel(t.title, _panel(t), value=t.name) for t in TABS.values()),
        ),
        title="bayestwin",
        lang="en",
    )


def _panel(tab: Tab) -> Tag:
    button = tags.button("Run the PyMC twin", type="button", class_="btn run")
    twin = tags.div(button, ui.output_ui(f"{tab.name}_verdict", role="status"), class_="twin")
    return tags.section(
        tags.form([control.html() for control in tab.controls], autocomplete="off"),
        tags.div(
            ui.output_ui(f"{tab.name}_picture", class_="picture"),
            twin if tab.has_twin else None,
            class_="stage",
        ),
        id=tab.name,
        class_="lesson",
        aria_busy="true",
    )


def _connect(tab: Tab, twin: Twin, input: Inputs, output: Outputs, session: Session) -> None:
    sent, asked, seeds = input[tab.name], input[f"{tab.name}_run"], count()
    answer = reactive.value[Any]()  # the last good one, which stays on show, dimmed, beside a fault

    @reactive.effect(priority=1)
    def solve() -> None:
        reply = {"tab": tab.name}
        try:
            answer.set(tab.answer(sent()))
        except Fault as fault:
            reply |= {"control": fault.control, "message": str(fault)}

        async def acknowledge() -> None:
            await session.send_custom_message("drawn", dict(reply))

        session.on_flushed(acknowledge)

    @reactive.extended_task
    async def verify(values: Sent, seed: int) -> tuple[Sent, Outcome]:
        return values, await twin.verify(tab.name, values, seed)

    @reactive.effect
    @reactive.event(asked)
    def start() -> None:
        verify(asked(), next(seeds))

    @reactive.calc
    def outcome() -> Outcome | None:
        """Only ever for the inputs as they are now."""
        if verify.status() == "running" and asked() == sent():
            return Outcome("running", ["The first run takes longest, as PyMC loads and compiles."])
        if verify.status() == "success" and verify.result()[0] == sent():
            return verify.result()[1]
        return None

    @output(id=f"{tab.name}_picture", suspend_when_hidden=False)
    @render.ui
    def picture() -> TagList:
        found = outcome()
        return tab.draw(answer(), found.draws if found else None)

    @output(id=f"{tab.name}_verdict", suspend_when_hidden=False)
    @render.ui
    def verdict() -> Tag:
        if (found := outcome()) is None:
            return tags.p("Sample the same model with PyMC, and see whether the two agree.", class_="hint")
        title = tags.strong(found.verdict.upper(), class_=f"verdict {found.verdict}")
        return tags.p(title, " ", " ".join(found.sentences))
