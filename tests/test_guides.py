"""Each guide's commands run, and print what it says. In its output `…` stands for anything."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT


def follow(name, address="127.0.0.1:9092"):
    Path("examples").symlink_to(ROOT / "examples")
    guide = (ROOT / "docs" / "guides" / name).read_text().replace("127.0.0.1:9092", address)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    printed, checked = "", 0
    for language, block in re.findall(r"```(\w+)\n(.*?)```", guide, re.DOTALL):
        if language == "text":
            for line in block.splitlines():
                assert re.search(".*".join(map(re.escape, line.split("…"))), printed), printed
                checked += 1
        else:
            program = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
            done = subprocess.run(
                [*program, block], env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            printed = re.sub(" +", " ", done.stdout + done.stderr)
    assert checked


@pytest.mark.parametrize("name", ["new-in-a-log.md", "ship-a-model.md", "index-embeddings.md"])
@pytest.mark.slow
def test_a_guide(name):
    follow(name)


@pytest.mark.slow
def test_the_guide_to_a_topic(real_cluster):
    follow("watch-a-topic.md", real_cluster.address)


def test_every_link_between_the_pages_leads_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").rglob("*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [
                re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles
            ], (page, anchor)
