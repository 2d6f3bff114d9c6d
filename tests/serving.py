"""A real server on a free loopback port."""

import re
from contextlib import contextmanager

import httpx

from tests.support import running


@contextmanager
def served(*arguments):
    with running("serve", "--state", "s.sc", "--port", 0, *arguments) as process:
        lines = []
        while not (url := re.search(r"http://\S+", line := process.stderr.readline())):
            assert line, "".join(lines)
            lines.append(line)
        with httpx.Client(base_url=url[0], timeout=120, trust_env=False) as client:
            client.process = process
            yield client
