"""The examples, the docstrings, the installed package and the public surface."""

import doctest
import importlib
import inspect
import json
import os
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import streamcore
from streamcore.cli.main import app
from tests.support import ROOT

PUBLIC = [
    "",
    ".coreset",
    ".query",
    ".runtime",
    ".plot",
    ".integrations.sklearn",
    ".integrations.river",
    ".integrations.spark",
]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (["quickstart.py"], "cluster 3 appeared"),
        (["earthquakes.py"], "Alaska"),
        (["tutorial.py", ".", "1"], "α is 138.3"),
    ],
)
def test_examples(script, words):
    command = [sys.executable, ROOT / "examples" / script[0], *script[1:]]
    assert words in subprocess.check_output(
        command, text=True, env=os.environ | {"MPLBACKEND": "agg"}
    )


def test_docstring_examples():
    names = [module.name for module in pkgutil.walk_packages(streamcore.__path__, "streamcore.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert (
        sum(result.failed for result in results),
        sum(result.attempted for result in results) > 20,
    ) == (0, True)


def test_it_installs_from_git_and_runs_with_no_writable_cache(tmp_path):
    for name in ("streamcore", "connectors"):
        shutil.copytree(
            ROOT / name, f"repository/{name}", ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, "repository")
    commit = "git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm copy"
    subprocess.run(commit, shell=True, cwd="repository", check=True)
    pip = [sys.executable, "-m", "pip", "-q"]
    subprocess.run([*pip, "wheel", "--no-deps", f"git+file://{tmp_path}/repository"], check=True)
    subprocess.run(
        [*pip, "install", "--no-deps", "--no-compile", "--target", "site", *Path().glob("*.whl")],
        check=True,
    )
    assert Path("site/streamcore/service/dashboard/app.js").exists()
    # A file where each cache folder would go stops even root from making it.
    for blocked in (
        "site/streamcore/kernels/__pycache__",
        "site/streamcore/connectors/file/__pycache__",
        "home",
    ):
        Path(blocked).touch()
    Path("e.csv").write_text("x\n1\n3\n")
    home = str(tmp_path / "home")
    environment = os.environ | {
        "PYTHONPATH": "site",
        "HOME": home,
        "XDG_CACHE_HOME": home,
        "NUMBA_CACHE_DIR": "",
    }
    command = [sys.executable, "site/bin/streamcore", "cluster", "e.csv", "-k", "1", "--json"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert (json.loads(done.stdout)["clusters"][0]["center"], "compiling" in done.stderr) == (
        [2],
        True,
    )


def surface():
    """A line for each public name, argument, and flag."""

    def arguments(name, function):
        parameters = inspect.signature(function).parameters.values()
        for place, parameter in enumerate(parameters):
            where = (
                ""
                if parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD)
                else f"{place}:"
            )
            yield f"{name}({where}{parameter.name})"

    for suffix in PUBLIC:
        module = importlib.import_module(f"streamcore{suffix}")
        for name in module.__all__:
            yield (full := f"{module.__name__}.{name}")
            if inspect.isfunction(value := getattr(module, name)):
                yield from arguments(full, value)
            for owner in getattr(value, "__mro__", ()):
                for member, function in (
                    vars(owner).items() if owner.__module__.startswith("streamcore") else ()
                ):
                    if not member.startswith("_"):
                        yield f"{full}.{member}"
                    built_by_users = member == "__init__" and name not in ("Clustering", "Coreset")
                    if inspect.isfunction(function) and (
                        built_by_users or not member.startswith("_")
                    ):
                        yield from arguments(f"{full}.{member}", function)
    for name, command in typer.main.get_command(app).commands.items():
        yield from (
            f"streamcore {name} {flag}"
            for p in command.params
            for flag in (*p.opts, *p.secondary_opts)
        )


def test_the_public_surface_is_the_pinned_one():
    """A line may be added to the file on purpose. None that was released may leave it."""
    pinned = set((ROOT / "tests/public_surface.txt").read_text().splitlines())
    assert set(surface()) ^ pinned == set()
