"""The two sides of a comparison: this checkout, and another commit installed apart from it."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]


class Side(NamedTuple):
    commit: str
    #: The checkout that its code must come from.
    root: Path
    #: An interpreter in which that checkout is installed.
    python: Path


def this_checkout():
    return Side(commit_of("HEAD"), ROOT, Path(sys.executable))


def has_uncommitted_changes():
    return bool(_git("status", "--porcelain"))


def commit_of(name):
    try:
        return _git("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}").decode().strip()
    except subprocess.CalledProcessError:
        raise ValueError(f"{name} is not a commit of this repository") from None


def install(commit, folder):
    """Put a commit and an environment for it in `folder`, and nothing anywhere else.

    A search path would not do: `streamcore.connectors` is mapped to ./connectors by the install,
    and the connectors are found through its entry points.
    """
    root, environment = folder / "checkout", folder / "venv"
    root.mkdir(parents=True)
    subprocess.run(["tar", "-x", "-C", root], input=_git("archive", commit), check=True)
    venv.create(environment, symlinks=True)
    # Both sides run on the same libraries. A folder that is added this way has its own .pth files
    # ignored, so our editable install does not come with it.
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
    (packages / "shared_libraries.pth").write_text(sysconfig.get_path("purelib") + "\n")
    python = environment / "bin/python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", "--editable", root], check=True)
    return Side(commit, root, python)


def _git(*arguments):
    return subprocess.check_output(["git", "-C", ROOT, *arguments])
