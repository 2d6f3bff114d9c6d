"""`watch` with a real Alertmanager."""

import json
import os
import shutil
import ssl
import subprocess
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from datetime import datetime
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest

from streamcore import Summary
from streamcore.runtime import delivery
from tests.runtime.test_watch import (
    NASTY,
    WATCH,
    add,
    log_incident,
    quiet_log,
    record,
    rewrite_record_as_version_1,
)
from tests.support import START, eventually, http_server, ok, refused, skip_without
from tools.broker import free_port


class Manager:
    def __init__(self):
        skip_without(program := shutil.which("prometheus-alertmanager"), "Alertmanager")
        Path("am.yml").write_text("route: {receiver: none}\nreceivers: [{name: none}]\n")
        address = f"127.0.0.1:{free_port()}"
        self.url, self._trust = f"http://{address}/api/v2/alerts", False
        self._command = [program, "--config.file=am.yml", "--storage.path=am",
                         "--cluster.listen-address=", f"--web.listen-address={address}"]  # fmt: skip

    def start(self):
        self._process = subprocess.Popen(self._command)
        eventually(lambda: self.firing() is not None)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def require_tls(self):
        request = (
            "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out cert.pem"
        )
        subprocess.run([*request.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True)
        Path("web.yml").write_text("tls_server_config: {cert_file: cert.pem, key_file: key.pem}\n")
        self._command.append("--web.config.file=web.yml")
        self.url = self.url.replace("http:", "https:")
        self._trust = ssl.create_default_context(cafile="cert.pem")
        self.stop()
        self.start()

    def firing(self):
        """By their change. None until it answers."""
        with suppress(httpx.TransportError):
            listed = httpx.get(self.url, trust_env=False, verify=self._trust).json()
            return {each["labels"]["change"]: each for each in listed}


@pytest.fixture
def manager(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    (manager := Manager()).start()
    yield manager
    manager.stop()


def seconds(alert, name):
    return datetime.fromisoformat(alert[name]).timestamp()


def silent_log():
    summary = quiet_log()
    os.utime("s.sc", (time.time() - 700,) * 2)
    return summary


def test_an_alert_starts_when_it_is_sent_and_has_text_only_in_annotations(manager):
    log_incident()
    begun = time.time()
    ok(*WATCH, "--once", "-o", manager.url)
    appeared, grew = (manager.firing()[change] for change in ("appeared", "grew"))
    assert appeared["annotations"]["example"] == NASTY
    assert "300 to 900" in grew["annotations"]["summary"]
    assert begun - 1 <= seconds(grew, "startsAt") <= time.time()
    assert seconds(grew, "endsAt") - seconds(grew, "startsAt") == pytest.approx(600, abs=0.01)
    assert set(appeared["labels"]) == {"alertname", "alert_id", "change", "source", "id", "since"}


def test_alerts_are_sent_again_until_they_end(manager, monkeypatch):
    log_incident()
    ok(*(command := (*WATCH, "--once", "--on", "grew", "-o", manager.url)))
    first = manager.firing()["grew"]
    manager.stop()
    refused(1, "tried again: 1", *command)
    manager.start()
    assert manager.firing() == {}
    ok(*command)
    again = manager.firing()["grew"]
    assert all(first[name] == again[name] for name in ("labels", "startsAt", "endsAt"))
    monkeypatch.setattr(time, "time", lambda: seconds(first, "endsAt") + 1)
    ok(*command)
    assert record()["firing"] == []


def test_a_running_watch_tells_a_restarted_alertmanager_again(manager, monkeypatch):
    log_incident()
    monkeypatch.setattr(delivery, "_REPEAT_EVERY", 0.2)
    monkeypatch.setattr("streamcore.cli.watch.stop_on_signal", lambda: nullcontext(stop))
    stop = threading.Event()

    def restart():
        try:
            eventually(lambda: len(manager.firing()) == 2)
            manager.stop()
            manager.start()
            return eventually(manager.firing, 20)
        finally:
            stop.set()

    with ThreadPoolExecutor() as pool:
        told_again = pool.submit(restart)
        ok(*WATCH, "-o", manager.url)
    assert set(told_again.result()) == {"appeared", "grew"}


def test_silent_fires_until_an_event_comes(manager, monkeypatch):
    summary, clock = silent_log(), time.time
    command = *WATCH, "--once", "-o", manager.url
    with monkeypatch.context() as earlier:
        os.utime("s.sc", (clock() - 4 * 86_400,) * 2)
        earlier.setattr(time, "time", lambda: clock() - 3 * 86_400)
        ok(*command)
    ok(*command)
    silent = manager.firing()["silent"]
    assert seconds(silent, "startsAt") == pytest.approx(clock() - 3 * 86_400, abs=600)
    assert seconds(silent, "endsAt") > clock() + 86_400
    add(summary, 22, ["cache 1 hit"], 1)
    ok(*command)
    assert (manager.firing(), record()["firing"]) == ({}, [])


def test_a_silence_in_a_record_of_version_1_goes_on_firing(manager):
    silent_log()
    ok(*(command := (*WATCH, "--once", "-o", manager.url)))
    rewrite_record_as_version_1()
    manager.stop()
    manager.start()
    ok(*command)
    assert (list(manager.firing()), record()["version"]) == (["silent"], 2)


def test_every_key_has_a_label_of_its_own(manager):
    key = {"租户": "甲", "地区": "东", "a-b": "dash", "a_b": "line", "k8s-pod": "web"}
    times = START + np.concatenate([np.linspace(0, 599, 100), np.linspace(600, 1300, 900)])
    summary = Summary(features="x", by=list(key))
    summary.add(pd.DataFrame({"x": 1.0, "t": times, **key}), times="t")
    summary.save("s.sc")
    ok(*WATCH, "--once", "--by", ",".join(key), "-o", manager.url)
    labels = manager.firing()["grew"]["labels"]
    assert {value: name for name, value in labels.items() if name.startswith("key_")} == {
        "甲": "key_u79dfu6237",
        "东": "key_u5730u533a",
        "dash": f"key_a_b_{zlib.crc32(b'a-b'):08x}",
        "line": "key_a_b",
        "web": "key_k8s_pod",
    }


def test_two_watches_of_one_file_do_not_overwrite_each_other(manager):
    log_incident()
    for verdicts in ("grew", "grew,shrank"):
        ok(*WATCH, "--once", "--on", verdicts, "-o", manager.url)
    assert len(httpx.get(manager.url, trust_env=False).json()) == 2


def test_a_proxy_that_limits_a_post_gets_the_repeats_in_smaller_ones(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    log_incident()
    taken = []

    def respond(request):
        if len(alerts := json.loads(request.body)) > 1:
            return 413, b""
        taken.append(alerts[0]["labels"]["change"])
        return 200, b""

    with http_server(respond) as url:
        for _ in range(2):
            ok(*WATCH, "--once", "-o", f"{url}/api/v2/alerts")
    assert taken == ["grew", "appeared"] * 2


def test_alerts_sent_in_plain_to_a_tls_port_arrive_once_the_url_is_mended(manager, monkeypatch):
    summary, plain = log_incident(), manager.url
    manager.require_tls()
    monkeypatch.setenv("SSL_CERT_FILE", os.path.abspath("cert.pem"))
    refused(1, "were not delivered", *WATCH, "--once", "-o", plain)
    add(summary, 22, ["request 7 served"] * 1800, 20)
    ok(*WATCH, "--once", "-o", manager.url)
    assert {"appeared", "grew"} <= set(manager.firing())
