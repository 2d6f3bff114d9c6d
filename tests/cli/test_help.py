"""`--help` starts with what a beginner needs, and leaves no flag out."""

import re

import pytest
import typer

from streamcore.cli.main import app
from tests.support import ok

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_each_flag_is_listed_once_in_a_short_section(name):
    sections = re.split(r"^\S.*:$", ok(name, "--help").out, flags=re.MULTILINE)[1:]
    listed = [re.findall(r"^  (?:-\w, )?(-[\w-]+)", each, re.MULTILINE) for each in sections]
    flags = [max(each.opts, key=len) for each in COMMANDS[name].params if each.opts[0][0] == "-"]
    assert sorted(flag for each in listed for flag in each) == sorted([*flags, "--help"])
    assert max(map(len, listed)) <= 15


def test_cluster_starts_with_a_few():
    first = ok("cluster", "--help").out.split("Start with these:")[1].split("\n\n")[0]
    flags = re.findall(r"^  (-[\w-]+)", first, re.MULTILINE)
    assert (flags[:2], len(flags) < 10) == (["-k", "--features"], True)
