"""The manual's examples run, and print what it says.

A block marked `sh` or `python` is run, and a `text` block has lines that were printed since the last
one. There `…` stands for anything. `bash` and `py` mark what needs a service of the reader's own.
"""

import contextlib
import io
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

from tests.support import ROOT

BROKER = "127.0.0.1:9092"
FOLLOWED = [ROOT / "README.md", *sorted((ROOT / "docs" / "guides").glob("*.md"))]
PAGES = [*FOLLOWED, *sorted((ROOT / "docs").glob("*.md"))]
# A figure, but no part of a time, an id, or a figure that is cut short.
NUMBER = r"(?<![\w.:,-])-?\d+(?:,\d{3})*(?:\.\d+)?(?![\w:-]|[.,]\d|,?…)"


def blocks(text):
    return re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)


def pages_with_output(needs_broker):
    texts = {page: page.read_text() for page in PAGES}
    return [
        pytest.param(page, id=page.stem)
        for page, text in texts.items()
        if "```text" in text and (BROKER in text) == needs_broker
    ]


def is_printed(line, printed):
    """Another processor rounds otherwise, and so draws another sample and other first centres."""
    line = re.sub(r"±[\d.,]+", "±…", " ".join(line.split()))
    figures = [
        pytest.approx(
            float(each.replace(",", "")), 0.5 if "~" in line else 0.2 if "." in each else 0.03
        )
        for each in re.findall(NUMBER, line)
    ]
    texts = (".*?".join(map(re.escape, each.split("…"))) for each in re.split(NUMBER, line))
    return any(
        [float(each.replace(",", "")) for each in found.groups()] == figures
        for found in re.finditer(f"({NUMBER})".join(texts), printed)
    )


def run_block(language, block, names):
    if language == "sh":
        environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        done = subprocess.run(["sh", "-ec", block], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr
    with contextlib.redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings():
        warnings.simplefilter("default")
        exec(block, names)
    return printed.getvalue()


def follow(page, broker=BROKER):
    Path("examples").symlink_to(ROOT / "examples")
    printed, names = "", {}
    for language, block in blocks(page.read_text().replace(BROKER, broker)):
        if language in ("sh", "python"):
            printed += re.sub(" +", " ", run_block(language, block, names))
        elif language == "text":
            assert [line for line in block.splitlines() if not is_printed(line, printed)] == [], (
                printed
            )
            printed = ""


@pytest.mark.parametrize("path", pages_with_output(needs_broker=False))
@pytest.mark.slow
def test_a_page(path):
    follow(path)


@pytest.mark.parametrize("path", pages_with_output(needs_broker=True))
@pytest.mark.slow
def test_a_page_with_a_topic(path, real_cluster):
    follow(path, real_cluster.address)


def test_a_wrong_figure_or_word_is_noticed():
    printed = "took 1,200 events; p99 ~480 ±20"
    lines = "took 1,200 … p99", "p99 ~400 ±9", "took 1,300 events", "gave 1,200", "p99 ~48 ±20"
    assert [is_printed(line, printed) for line in lines] == [True, True, False, False, False]


def test_the_readme_and_the_guides_leave_only_set_up_unrun():
    targets = re.search(r"\.PHONY: (.*)", (ROOT / "Makefile").read_text())[1].replace(" ", "|")
    for page in FOLLOWED:
        for language, block in blocks(page.read_text()):
            for line in block.splitlines() if language not in ("sh", "python", "text") else ():
                assert re.match(rf"pip install |make ({targets})\b", line), (page, line)


def test_every_link_between_the_pages_leads_somewhere():
    for page in (*PAGES, ROOT / "CHANGELOG.md"):
        for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [
                re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles
            ], (page, anchor)
