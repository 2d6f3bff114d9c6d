"""Tokens by OAuth's client-credentials grant."""

import base64
import http.client
import time
import urllib.error
import urllib.request
from collections.abc import Mapping
from urllib.parse import urlencode, urlsplit

import msgspec

from streamcore import SourceError, UsageError
from streamcore.toolkit import UnavailableError

from .properties import TIMEOUT
from .tls import tls_context

ENDPOINT = "sasl.oauthbearer.token.endpoint.url"
# The share of a token's life after which another is fetched.
_RENEWAL = 0.8


def basic_authorization(login: str) -> str:
    return f"Basic {base64.b64encode(login.encode()).decode()}"


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 60


class Tokens:
    def __init__(self, url: str, settings: Mapping[str, str], prefix: str) -> None:
        if not url.startswith(("http://", "https://")):
            raise UsageError("the token endpoint in --kafka-config must be an http or https URL")
        self._url, self._host = url, urlsplit(url).netloc.rpartition("@")[2]
        self._login = ":".join(
            settings.get(f"{prefix}client.{part}", "") for part in ("id", "secret")
        )
        self._scope = settings.get(f"{prefix}scope")
        own = {
            key.replace("https.", "ssl."): v
            for key, v in settings.items()
            if key.startswith("https.ca.")
        }
        self._context = tls_context(own)
        self._token, self._renew_at = "", 0.0

    @classmethod
    def for_broker(cls, values: Mapping[str, str]) -> "Tokens | None":
        return cls(values[ENDPOINT], values, "sasl.oauthbearer.") if ENDPOINT in values else None

    @classmethod
    def for_registry(cls, own: Mapping[str, str], values: Mapping[str, str]) -> "Tokens | None":
        if own.get("bearer.auth.credentials.source") == "SASL_OAUTHBEARER_INHERIT":
            return cls.for_broker(values)
        url = own.get("bearer.auth.issuer.endpoint.url")
        return cls(url, own, "bearer.auth.") if url else None

    def token(self) -> str:
        if time.monotonic() >= self._renew_at:
            grant = self._fetch()
            self._token, self._renew_at = (
                grant.access_token,
                time.monotonic() + _RENEWAL * grant.expires_in,
            )
        return self._token

    def _fetch(self) -> _Grant:
        form = {"grant_type": "client_credentials"} | (
            {"scope": self._scope} if self._scope else {}
        )
        request = urllib.request.Request(self._url, urlencode(form).encode())
        request.add_unredirected_header("Authorization", basic_authorization(self._login))
        try:
            with urllib.request.urlopen(
                request, timeout=TIMEOUT, context=self._context
            ) as response:
                return msgspec.json.decode(response.read(), type=_Grant, strict=False)
        except urllib.error.HTTPError as error:
            kind = UnavailableError if error.code >= 500 or error.code == 429 else SourceError
            raise kind(
                f"authentication failed: the token endpoint at {self._host} answers {error.code}"
            ) from None
        except msgspec.DecodeError:
            raise SourceError(f"the token endpoint at {self._host} gives no access_token") from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", type(error).__name__)
            raise UnavailableError(
                f"cannot reach the token endpoint at {self._host}: {cause}"
            ) from None
