"""Headless Chromium. `python -m tools.browser` installs Playwright's if the system has none."""

import shutil
import subprocess
import sys


def system_chromium():
    return next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )


def launch(playwright):
    # Nothing but loopback resolves, so neither the page nor the browser can reach out.
    quiet = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server",
             "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"]  # fmt: skip
    return playwright.chromium.launch(executable_path=system_chromium(), args=quiet)


if __name__ == "__main__" and system_chromium() is None:
    command = [sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"]
    if subprocess.run(command, capture_output=True).returncode:
        print(
            "Chromium is not installed and could not be fetched: the dashboard's tests will be skipped"
        )
