import os
import signal

import psutil
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser
COMPILING = 120_000  # ms


def settle(page):
    expect(page.locator(".lesson[aria-busy=true]")).to_have_count(0, timeout=20_000)


def show(page, demo, tab):
    page.goto(demo.address)
    page.click(f".nav-link[data-value={tab}]")
    settle(page)
    return page.locator(f"#{tab}")


def test_examples_are_typed_clicked_and_taken_back(page, demo):
    tab = show(page, demo, "numbers")
    expect(tab.locator(".headline")).to_contain_text(
        "powers of 4 is the likeliest concept, with probability 0.356"
    )
    tab.get_by_label("Examples").fill("16, 8")
    tab.locator("[data-number='2']").click()
    settle(page)
    tab.locator("[data-number='64']").press("Enter")
    expect(tab.locator(".headline")).to_contain_text(
        "powers of 2 is the likeliest concept, with probability 0.974"
    )
    expect(tab.locator("[data-number='64']")).to_be_focused()
    tab.get_by_text("Remove last").click()
    expect(tab.locator(".seen")).to_have_text(["2", "8", "16"])
    tab.get_by_text("Clear").click()
    expect(tab.locator(".headline")).to_contain_text("0.132, tied with 1 more")


def test_bad_input_gets_a_message_in_place_and_is_kept(page, demo):
    tab = show(page, demo, "numbers")
    box, message = tab.get_by_label("Examples"), tab.locator("[data-name=examples] .fault")
    for text, words in [("16 <b>x</b>", "cannot read '<b>x</b>'"), ("7 " * 50_000, "limit of 2,000")]:
        box.fill(text)
        expect(message).to_contain_text(words)
        assert box.input_value() == text
    box.fill("81")
    expect(tab.locator(".headline")).to_contain_text("powers of 9")
    expect(message).to_be_empty()


def test_hostile_names_stay_text(page, demo):
    names = ["<script>alert(1)</script>", "$a_$b", '"><img src=x onerror=alert(1)>']
    tab = show(page, demo, "numbers")
    tab.get_by_text("Only mine").click()
    tab.get_by_label("My concepts").fill("\n".join(f"{name}: 16..{17 + i}" for i, name in enumerate(names)))
    expect(tab.locator("tbody th")).to_have_text(names)
    expect(tab.locator(".headline strong")).to_have_text(names[0])
    tab.get_by_label("Change prior weights").fill(f"{names[2]}: 50")
    expect(tab.locator(".remark")).to_contain_text(f"50 for {names[2]}")


@pytest.mark.parametrize("width", [1280, 380])
def test_a_click_adds_the_point_under_it_and_nothing_overflows(page, demo, width):
    page.set_viewport_size({"width": width, "height": 900})
    tab = show(page, demo, "regression")
    tab.get_by_text("Clear").click()
    expect(tab.locator(".headline")).to_contain_text("No points")
    frame = tab.locator("[data-reach]")
    frame.scroll_into_view_if_needed()
    box = frame.bounding_box()
    page.mouse.click(box["x"] + 0.75 * box["width"], box["y"] + 0.25 * box["height"])
    expect(tab.locator(".headline strong")).to_have_text("1 point")
    x, y = map(float, tab.get_by_label("Points").input_value().split(","))
    # A click lands on a whole pixel, the frame's stroke is one wide, and the point is rounded to 0.01.
    assert abs(x - 0.5) <= 2 * 2 / box["width"] + 0.005 and abs(y - 1) <= 2 * 4 / box["height"] + 0.005
    for name in ("numbers", "regression", "bounds"):
        page.click(f".nav-link[data-value={name}]")
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_dragged_slider_ends_on_its_last_value(page, demo):
    tab = show(page, demo, "bounds")
    expect(tab.locator("[name=n]")).to_be_hidden()
    tab.locator("[name=epsilon]").evaluate(
        """slider => { for (let at = 40; at >= 4; at--) {
            slider.value = at;
            slider.dispatchEvent(new Event("input", { bubbles: true }));
        } }"""
    )
    settle(page)
    assert tab.locator("[data-name=epsilon] .reading").inner_text() == "0.05"
    assert tab.locator(".headline strong").inner_text() == "N = 1659"  # ln(2·100 / 0.05) / (2·0.05²) = 1658.8


def test_the_twin_leaves_the_page_live_and_its_verdict_is_never_stale(page, demo):
    numbers = show(page, demo, "numbers")
    numbers.locator(".run").click()
    expect(numbers.locator(".verdict")).to_have_text("RUNNING")
    page.click(".nav-link[data-value=regression]")
    regression = page.locator("#regression")
    regression.get_by_text("Gaussian").click()
    expect(regression.get_by_text("phi9")).to_be_visible()
    assert numbers.locator(".verdict").text_content() == "RUNNING"  # so the redraw did not wait for it

    page.click(".nav-link[data-value=numbers]")
    numbers.get_by_label("Examples").fill("16 8")
    page.click(".nav-link[data-value=regression]")
    regression.locator(".run").click()  # runs take turns, so the first is over when this one is
    expect(regression.locator(".verdict")).to_have_text("AGREE", timeout=COMPILING)
    expect(regression.locator("path.line.sampled")).to_have_count(2)
    assert numbers.locator(".verdict, .sampled").count() == 0

    for text in ["0, 0", "0, x"]:
        regression.get_by_label("Points").fill(text)
        assert not regression.locator(".verdict").is_visible()
        settle(page)
        assert regression.locator(".verdict, .sampled").count() == 0

    page.click(".nav-link[data-value=numbers]")
    numbers.get_by_label("Examples").fill("16")
    expect(numbers.locator(".verdict")).to_have_text("AGREE")
    expect(numbers.locator("td.sampled")).to_have_count(10)


def test_ctrl_c_during_a_run_leaves_no_process(page, own_demo):
    tab = show(page, own_demo, "regression")
    tab.locator(".run").click()
    server = psutil.Process(own_demo.process.pid)
    expect(tab.locator(".verdict")).to_have_text("RUNNING")
    page.wait_for_timeout(300)
    workers = server.children(recursive=True)
    os.killpg(server.pid, signal.SIGINT)  # as a terminal does
    assert own_demo.process.wait(10) == 0
    assert workers and not [w for w in workers if w.is_running() and w.status() != psutil.STATUS_ZOMBIE]
    expect(page.get_by_text("The demo has stopped")).to_be_visible()
