"""Fetching schemas from a Schema Registry."""

import http.client
import time
import urllib.error
import urllib.request
import uuid
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec

from streamcore import SourceError, UsageError
from streamcore.runtime import ReadOptions
from streamcore.toolkit import UnavailableError

from ..remote.oauth import Tokens, basic_authorization
from ..remote.properties import TIMEOUT, Properties
from ..remote.tls import tls_context

_NO_SUCH_SCHEMA = b"40403"
_TRIES, _MOST_REFERENCES = 3, 1000


class Registered(NamedTuple):
    #: avro, protobuf or json.
    format: str
    text: str
    #: Those that it needs, by name, each after those that it needs in turn.
    references: dict[str, str]


class Registry:
    def __init__(self, options: ReadOptions) -> None:
        properties = Properties.read(options.kafka_config)
        listed = options.schema_registry or properties.values.get("schema.registry.url", "")
        self._urls = [url.strip().rstrip("/") for url in listed.split(",") if url.strip()]
        if any("@" in url for url in self._urls):
            raise UsageError(
                "put the registry's credentials in --kafka-config, as basic.auth.user.info=user:password"
            )
        if not self._urls or not all(url.startswith(("http://", "https://")) for url in self._urls):
            raise UsageError("these messages need --schema-registry with an http or https URL")
        self._settings = settings = properties.for_registry
        self._context = tls_context(settings)
        self._tokens = Tokens.for_registry(settings, properties.values)

    def schema(self, key: bytes) -> Registered | None:
        """By its four-byte id or its GUID. None only if there is no such schema."""
        number = int.from_bytes(key, signed=True)
        if len(key) == 4 and number < 0:
            return None
        path = (
            f"/schemas/ids/{number}" if len(key) == 4 else f"/schemas/guids/{uuid.UUID(bytes=key)}"
        )
        if (entry := self._get(path, may_lack_route=len(key) != 4)) is None:
            return None
        references: dict[str, str] = {}
        try:
            self._gather(entry, references, set())
            return Registered(
                (entry.get("schemaType") or "avro").lower(), entry["schema"], references
            )
        except (LookupError, TypeError, ValueError, AttributeError):
            raise SourceError(f"the schema registry's answer for {path} is not a schema") from None

    def _gather(self, entry: Any, found: dict[str, str], seen: set[str]) -> None:
        for reference in entry.get("references") or ():
            if (name := reference["name"]) not in seen and len(seen) < _MOST_REFERENCES:
                seen.add(name)
                subject, version = quote(reference["subject"], safe=""), int(reference["version"])
                # A schema stays in use after a version that it refers to is soft-deleted.
                needed: Any = self._get(f"/subjects/{subject}/versions/{version}?deleted=true")
                self._gather(needed, found, seen)
                found[name] = needed["schema"]

    def _get(self, path: str, may_lack_route: bool = False) -> dict[str, Any] | None:
        cause: object = None
        for attempt in range(_TRIES):
            time.sleep(0.5 * attempt)
            for url in list(self._urls):
                request = urllib.request.Request(url + path)
                if (login := self._authorization()) is not None:
                    request.add_unredirected_header("Authorization", login)
                for name, header in (
                    ("logical.cluster", "target-sr-cluster"),
                    ("identity.pool.id", "Confluent-Identity-Pool-Id"),
                ):
                    if value := self._settings.get(f"bearer.auth.{name}"):
                        request.add_unredirected_header(header, value)
                try:
                    with urllib.request.urlopen(
                        request, timeout=TIMEOUT, context=self._context
                    ) as response:
                        return msgspec.json.decode(response.read(), type=dict[str, Any])
                except urllib.error.HTTPError as error:
                    with error:
                        if error.code == 404 and (
                            may_lack_route or _NO_SUCH_SCHEMA in error.read()
                        ):
                            return None
                    if error.code < 500 and error.code not in (408, 429):
                        raise SourceError(
                            f"the schema registry at {url} answers {error.code} {error.reason} for {path}"
                        ) from None
                    cause = error
                except (OSError, ValueError, http.client.HTTPException) as error:
                    cause = getattr(error, "reason", type(error).__name__)
                self._urls.append(self._urls.pop(0))  # So that one that answers is asked first.
        raise UnavailableError(
            f"cannot reach the schema registry at {', '.join(self._urls)}: {cause}"
        )

    def _authorization(self) -> str | None:
        if token := self._settings.get("bearer.auth.token") or (
            self._tokens and self._tokens.token()
        ):
            return f"Bearer {token}"
        login = self._settings.get("basic.auth.user.info")
        return basic_authorization(login) if login else None
