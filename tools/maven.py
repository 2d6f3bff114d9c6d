"""Jars from Maven Central, fetched once into the user's cache."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

_POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>local</groupId><artifactId>jars</artifactId><version>1</version>
<dependencies>{}</dependencies></project>"""
_DEPENDENCY = (
    "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
)


def available() -> bool:
    return bool(shutil.which("java") and shutil.which("mvn"))


def fetch(*artifacts: str) -> Path:
    """The folder that holds these `group:artifact:version` jars and all that they need."""
    dependencies = "".join(_DEPENDENCY.format(*name.split(":")) for name in artifacts)
    return _cached(artifacts[0], dependencies, "copy-dependencies")


def unpack(artifact: str) -> Path:
    """The folder with the contents of `group:artifact:version:type:classifier`."""
    return _cached(artifact, "", "unpack", f"-Dartifact={artifact}")


def cache_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "streamcore"
    cache.mkdir(parents=True, exist_ok=True)
    return cache


def _cached(artifact: str, dependencies: str, goal: str, *settings: str) -> Path:
    cache = cache_folder()
    folder = cache / "-".join(artifact.split(":")[1:3])
    with open(cache / "lock", "w") as lock, tempfile.TemporaryDirectory(dir=cache) as work:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            Path(work, "pom.xml").write_text(_POM.format(dependencies))
            goal = f"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:{goal}"
            subprocess.run(
                ["mvn", "-q", "-B", goal, "-DoutputDirectory=jars", *settings], cwd=work, check=True
            )
            Path(work, "jars").rename(folder)
    return folder
