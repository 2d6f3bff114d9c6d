"""Running a command without the cost of a new process."""

import contextlib
import io
import json
from unittest import mock

from streamcore.cli.main import run_commands


def json_of(*arguments):
    """What a command prints with `--json`, run in this process."""
    out = io.StringIO()
    with (
        mock.patch("sys.argv", ["streamcore", *map(str, arguments), "--json"]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(io.StringIO()),
        contextlib.suppress(SystemExit),
    ):
        run_commands()
    return json.loads(out.getvalue())
