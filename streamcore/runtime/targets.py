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
from abc import ABC, abstractmethod
from typing import Any
from urllib.parse import unquote, urlsplit

import msgspec
import pyarrow as pa

from ..errors import SourceError, UsageError
from ..records.times import iso
from .alerts import Alert
from .contracts import ReadOptions
from .plugins import open_sink, scheme_of

_TIMEOUT = 10
_MALFORMED = 400, 413, 422
_TAIL = 1024 * 1024


class RefusedError(SourceError):
    """The target will never take this alert."""


class Target(ABC):
    @abstractmethod
    def send(self, alert: Alert) -> None:
        """Return once it is delivered, or raise `SourceError`."""


def resolved(location: str) -> str:
    if not location.startswith("env:"):
        return location
    if not (value := os.environ.get(location.removeprefix("env:"), "").strip()):
        raise UsageError(f"the variable {location.removeprefix('env:')} is not set")
    return value


def open_target(location: str, options: ReadOptions, lasting: float) -> Target:
    """An alert stays active in Alertmanager for `lasting` seconds."""
    if scheme_of(location) in ("http", "https"):
        is_manager = location.partition("?")[0].rstrip("/").endswith("/api/v2/alerts")
        return _Alertmanager(location, lasting) if is_manager else _Webhook(location)
    if scheme_of(location) == "kafka":
        return _Topic(location, options)
    if "://" in location and scheme_of(location) != "file":
        raise UsageError("the target must be a file, -, a kafka:// topic, or an http(s):// URL")
    return _File(location.removeprefix("file://"))


class _File(Target):
    def __init__(self, path: str) -> None:
        self._path = path

    def send(self, alert: Alert) -> None:
        line = msgspec.json.encode(alert) + b"\n"
        if self._path == "-":
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()
            return
        try:
            with open(self._path, "a+b") as file:
                file.seek(max(0, file.tell() - _TAIL - len(line)))
                # A crash may have come after it was written, or in the middle.
                if not (tail := file.read()).endswith(line):
                    file.write(b"\n" * (tail[-1:] not in b"\n") + line)
                    file.flush()
                    os.fsync(file.fileno())
        except OSError as error:
            raise SourceError(f"cannot write {self._path}: {error.strerror}") from error


class _Topic(Target):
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


class _Webhook(Target):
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

    def send(self, alert: Alert) -> None:
        headers = self._headers | {"Idempotency-Key": alert["alert_id"]}
        request = urllib.request.Request(self._url, msgspec.json.encode(self._body(alert)), headers)
        try:
            urllib.request.build_opener(_NoRedirects).open(request, timeout=_TIMEOUT).close()
        except urllib.error.HTTPError as error:
            kind = RefusedError if error.code in _MALFORMED else SourceError
            raise kind(f"{self._host} answered {error.code}") from None
        except (OSError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", error)
            reason = getattr(cause, "strerror", None) or type(cause).__name__
            raise SourceError(f"cannot reach {self._host}: {reason}") from None

    def _body(self, alert: Alert) -> Any:
        # Chat tools show `text`, and would take <...> in it for a link or a mention.
        text = html.escape(alert["summary"], quote=False).replace("@", "@\u200b")
        return alert | {"text": text.replace("](", "]\u200b(")}


class _Alertmanager(_Webhook):
    def __init__(self, url: str, lasting: float) -> None:
        super().__init__(url)
        self._lasting = lasting

    def _body(self, alert: Alert) -> Any:
        labels = {"alertname": f"Streamcore{alert['change'].title()}"}
        labels |= {n: str(alert[n]) for n in ("change", "source", "id", "since") if n in alert}
        for field, value in alert.get("key", {}).items():
            if value is not None:
                labels["key_" + re.sub(r"\W", "_", field, flags=re.ASCII)] = str(value)
        notes = {
            name: alert[name] for name in ("summary", "description", "example") if name in alert
        }
        notes = {
            n: v if isinstance(v, str) else msgspec.json.encode(v).decode()
            for n, v in notes.items()
        }
        ends = iso(int((time.time() + self._lasting) * 1e6))
        return [{"labels": labels, "annotations": notes, "endsAt": ends}]
