"""Who may call: the token, the browser's same-origin rule, and the size of a body."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .refusals import refusal

MOST_BODY_BYTES = 16 * 1024 * 1024
TOO_LARGE = f"the body is over the limit of {MOST_BODY_BYTES >> 20} MB"
# These hold no data: the probes, and the page that asks for the token.
OPEN_PATHS = ("/livez", "/readyz", "/")
_POLICY = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, loopback: bool) -> None:
        self._app, self._token, self._loopback = app, token, loopback

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_POLICY)
            await send(message)

        app = self._refusal(scope) if scope["type"] == "http" else None
        await (app or self._app)(scope, receive, with_policy)

    def _refusal(self, scope: Scope) -> Response | None:
        headers, path = Headers(scope=scope), scope["path"]
        host, origin = headers.get("host", ""), headers.get("origin")
        # A page that points its own name at 127.0.0.1 would otherwise count as the same origin.
        if self._loopback and self._token is None and not is_loopback(_host_name(host)):
            return refusal(
                scope, 403, "this server answers only to localhost. Behind a proxy, give it a token"
            )
        is_link = path == "/" and headers.get("sec-fetch-mode") == "navigate"
        site = headers.get("sec-fetch-site", "none")
        foreign = site not in ("same-origin", "none") and not is_link
        if foreign or (origin is not None and origin.partition("://")[2] != host):
            return refusal(scope, 403, "other sites' pages may not use this server")
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        scope["trusted"] = self._token is None or (
            scheme.lower() == "bearer"
            and hmac.compare_digest(offered.encode("latin-1"), self._token.encode())
        )
        if not (scope["trusted"] or path in OPEN_PATHS or path.startswith("/dashboard/")):
            return refusal(
                scope,
                401,
                "send the token as Authorization: Bearer TOKEN",
                {"WWW-Authenticate": "Bearer"},
            )
        if int(headers.get("content-length", 0)) > MOST_BODY_BYTES:
            return refusal(scope, 413, TOO_LARGE)
        return None


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""
