"""Waiting for a server to come up."""

import time


def wait_for(probe, process, log, seconds=180):
    """Until `probe` raises no `OSError`."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return probe()
        except OSError as error:
            if process.poll() is not None or time.monotonic() > deadline:
                process.kill()
                raise RuntimeError(
                    f"the server did not start: {error}\n{log.read_text()[-3000:]}"
                ) from None
            time.sleep(0.2)
