"""Where alerts go. A URL may hold a secret, so no message shows more of one than its host."""

import base64
import html
import http.client
import os
import re
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Sequence
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any, TypeAlias
from urllib.parse import unquote, urlsplit

import msgspec
import pyarrow as pa

from ..access import access_of, open_within
from ..errors import SourceError, UsageError
from ..records.times import iso
from ..store.watch_record import Alert, Firing
from .contracts import ReadOptions
from .labels import label_names
from .plugins import open_sink, scheme_of

_TIMEOUT = 10
_MALFORMED = 400, 413, 422
_TAIL = 1024 * 1024
_DAY = 86_400
_MOST_IN_A_POST = 64

#: Its `send` returns once the alert is delivered, or raises `SourceError`.
Target: TypeAlias = "_File | _Topic | _Webhook | Alertmanager"


class RefusedError(SourceError):
    """The target calls this alert malformed. It may take others, and this one once it is mended."""


class BusyError(SourceError):
    """The target asks to be left alone for some seconds."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


def resolved(location: str) -> str:
    if not location.startswith("env:"):
        return location
    if not (value := os.environ.get(location.removeprefix("env:"), "").strip()):
        raise UsageError(f"the variable {location.removeprefix('env:')} is not set")
    return value


def open_target(location: str, options: ReadOptions, lasting: float, state_file: str) -> Target:
    """A change fires in Alertmanager for `lasting` seconds. A file is no more open than the state's."""
    if scheme_of(location) in ("http", "https"):
        is_manager = location.partition("?")[0].rstrip("/").endswith("/api/v2/alerts")
        return Alertmanager(location, lasting) if is_manager else _Webhook(location)
    if scheme_of(location) == "kafka":
        return _Topic(location, options)
    if "://" in location and scheme_of(location) != "file":
        raise UsageError("the target must be a file, -, a kafka:// topic, or an http(s):// URL")
    return _File(location.removeprefix("file://"), state_file)


class _File:
    def __init__(self, path: str, state_file: str) -> None:
        self._path, self._state_file = path, state_file

    def send(self, alert: Alert) -> None:
        line = msgspec.json.encode(alert) + b"\n"
        if self._path == "-":
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()
            return
        try:
            opener = partial(open_within, access_of(self._state_file))
            with open(self._path, "a+b", opener=opener) as file:
                file.seek(max(0, file.tell() - _TAIL - len(line)))
                # A crash may have come after it was written, or in the middle.
                if not (tail := file.read()).endswith(line):
                    file.write(b"\n" * (tail[-1:] not in b"\n") + line)
                    file.flush()
                    os.fsync(file.fileno())
        except OSError as error:
            raise SourceError(f"cannot write {self._path}: {error.strerror}") from error


class _Topic:
    def __init__(self, location: str, options: ReadOptions) -> None:
        self._location, self._options = location, options

    def send(self, alert: Alert) -> None:
        message = {"_value": [msgspec.json.encode(alert)], "_key": [alert["alert_id"].encode()]}
        with open_sink(self._location, self._options) as sink:
            sink.write(pa.table(message))


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would lose the body, and might take the login elsewhere."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class _Endpoint:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            if not (parts.hostname and re.fullmatch(r"[!-~]+", url)) or parts.port == 0:
                raise ValueError
        except ValueError:
            raise UsageError("the target's URL is malformed") from None
        self._host = parts.netloc.rpartition("@")[2]
        self._url = parts._replace(netloc=self._host).geturl()
        self._headers = {"Content-Type": "application/json"}
        if parts.username is not None:
            login = unquote(f"{parts.username}:{parts.password or ''}").encode()
            self._headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"

    def post(self, body: Any, headers: dict[str, str]) -> None:
        data = msgspec.json.encode(body)
        request = urllib.request.Request(self._url, data, self._headers | headers)
        try:
            urllib.request.build_opener(_NoRedirects).open(request, timeout=_TIMEOUT).close()
        except urllib.error.HTTPError as error:
            raise self._explained(error) from None
        except (OSError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", error)
            reason = getattr(cause, "strerror", None) or type(cause).__name__
            raise SourceError(f"cannot reach {self._host}: {reason}") from None

    def _explained(self, error: urllib.error.HTTPError) -> SourceError:
        message = f"{self._host} answered {error.code}"
        if (seconds := _seconds_to_wait(error.headers.get("Retry-After", ""))) > 0:
            # The wait outlives a restart, so a mistaken one must not be endless.
            return BusyError(message, min(seconds, _DAY))
        if error.code == 400 and self._url.startswith("http:"):
            message += ", as a server does if it expects https://"
        return RefusedError(message) if error.code in _MALFORMED else SourceError(message)


def _seconds_to_wait(retry_after: str) -> float:
    """The header holds seconds, or a date."""
    if re.fullmatch(r"[0-9]+", retry_after.strip()):
        return float(retry_after)
    try:
        date = parsedate_to_datetime(retry_after)
        return date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0


class _Webhook:
    def __init__(self, url: str) -> None:
        self._endpoint = _Endpoint(url)

    def send(self, alert: Alert) -> None:
        # Chat tools show `text`, and would take <...> in it for a link or a mention.
        text = html.escape(alert["summary"], quote=False).replace("@", "@\u200b")
        heading = f"Incident {alert['id']} {alert['status']}: " if "status" in alert else ""
        link = f" {alert['link']}" if "link" in alert else ""
        body = alert | {"text": heading + text.replace("](", "]\u200b(") + link}
        self._endpoint.post(body, {"Idempotency-Key": alert["alert_id"]})


class Alertmanager:
    def __init__(self, url: str, lasting: float) -> None:
        self._endpoint, self.lasting = _Endpoint(url), lasting

    def send(self, firing: Sequence[Firing]) -> None:
        for start in range(0, len(firing), _MOST_IN_A_POST):
            bodies = [self._body(each) for each in firing[start : start + _MOST_IN_A_POST]]
            try:
                self._endpoint.post(bodies, {})
            except RefusedError:
                if len(bodies) == 1:
                    raise
                # A proxy that took each alone may find them too large together.
                for body in bodies:
                    self._endpoint.post([body], {})

    def _body(self, firing: Firing) -> dict[str, Any]:
        alert, ends = firing.alert, firing.ends
        if ends is None:
            # Its real end will be sent. This one only has to outlast the next run from cron.
            ends = time.time() + self.lasting + _DAY
        notes = {n: alert.get(n) for n in ("summary", "description", "example", "link")}
        for name in ("changes", "causes"):
            notes[name] = "\n".join(each["summary"] for each in alert.get(name, ())) or None
        return {
            "labels": _labels(alert),
            "annotations": {
                name: note if isinstance(note, str) else msgspec.json.encode(note).decode()
                for name, note in notes.items()
                if note is not None
            },
            "generatorURL": alert.get("link", ""),
            "startsAt": iso(int(firing.starts * 1e6)),
            "endsAt": iso(int(ends * 1e6)),
        }


def _labels(alert: Alert) -> dict[str, str]:
    """Ids and keys. A message's text goes only into annotations."""
    # Alertmanager takes alerts with the same labels for one, as it must an incident's, but no two watches'.
    own = "watch" if "status" in alert else "alert_id", "change", "source", "id", "since"
    labels = {"alertname": f"Streamcore{alert['change'].title()}"}
    labels |= {name: str(alert[name]) for name in own if alert.get(name) is not None}
    key = alert.get("key", {})
    names = label_names(key)
    return labels | {names[field]: str(value) for field, value in key.items() if value is not None}
