"""Reading and working the dashboard as a person does."""

import contextlib
import re
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

from tests.serving import served
from tests.support import ok

MARKUP = "<img src=x onerror=alert(1)>"


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def stamp(seconds):
    return iso(seconds)[:16].replace("T", " ")


def view(page):
    return dict(parse_qsl(urlsplit(page.url).query))


@contextlib.contextmanager
def address_of(source, flags):
    ok("ingest", source, "--state", state := source.with_name("s.sc"), *flags.split())
    with served("--state", state) as client:
        yield client.base_url


def ready(page, panel, state="ready"):
    expect(found := page.locator(panel)).to_have_attribute("data-state", state)
    return found


def says(page, selector, text):
    """In words that can be seen."""
    expect(page.locator(selector)).to_contain_text(text, use_inner_text=True)


def numbers(text):
    return [float(each.replace(",", "")) for each in re.findall(r"\d[\d,]*(?:\.\d+)?", text)]


def is_near(text, truth):
    """An exact figure must be the truth. A 90% interval is given twice its reach."""
    value, *reach = numbers(text)
    return abs(value - truth) <= 2 * reach[0] if "±" in text else value == float(f"{truth:.6g}")


def choose(page, menu, **values):
    page.click(f"{menu} summary")
    for name, value in values.items():
        page.fill(f"{menu} [name={name}]", value)
    page.click(f"{menu} .primary")


def narrow(page, condition):
    page.fill("[name=where]", condition)
    page.press("[name=where]", "Enter")


def drag(page, chart, start, end):
    box = page.locator(f"{chart} .u-over").bounding_box()
    page.mouse.move(box["x"] + start * box["width"], box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], box["y"] + 40, steps=4)
    page.mouse.up()


def readouts(page, chart):
    """What a chart tells the keyboard of each of its periods, by the period's start."""
    texts = page.locator(chart).evaluate(
        """chart => {
            const press = key => chart.dispatchEvent(new KeyboardEvent("keydown", { key }));
            const texts = [];
            for (press("Home"); texts.at(-1) !== chart.lastChild.innerText; press("ArrowRight")) texts.push(chart.lastChild.innerText);
            chart.dispatchEvent(new Event("blur"));
            return texts;
        }"""
    )
    return {
        text[:16]: dict(line.split(": ", 1) for line in text.splitlines()[1:]) for text in texts
    }
