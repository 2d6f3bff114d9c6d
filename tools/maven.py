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
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "streamcore"
    cache.mkdir(parents=True, exist_ok=True)
    folder = cache / "-".join(artifacts[0].split(":")[1:])
    with open(cache / "lock", "w") as lock, tempfile.TemporaryDirectory(dir=cache) as work:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            dependencies = "".join(_DEPENDENCY.format(*name.split(":")) for name in artifacts)
            Path(work, "pom.xml").write_text(_POM.format(dependencies))
            goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
            subprocess.run(
                ["mvn", "-q", "-B", goal, "-DoutputDirectory=jars"], cwd=work, check=True
            )
            Path(work, "jars").rename(folder)
    return folder
