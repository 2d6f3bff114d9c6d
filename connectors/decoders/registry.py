"""Fetching schemas from a Schema Registry."""

import base64
import http.client
import ssl
import time
import urllib.error
import urllib.request
from typing import Any

import msgspec

from streamcore import SourceError, UsageError
from streamcore.runtime import ReadOptions

from ..remote import TIMEOUT, Properties, UnavailableError

_NO_SUCH_SCHEMA = b"40403"
_TRIES = 3


class Registry:
    def __init__(self, options: ReadOptions) -> None:
        properties = Properties.read(options.kafka_config).values
        url = options.schema_registry or properties.get("schema.registry.url", "")
        if "@" in url:
            raise UsageError(
                "put the registry's credentials in --kafka-config, as basic.auth.user.info=user:password"
            )
        if not url.startswith(("http://", "https://")):
            raise UsageError("Avro messages need --schema-registry with an http or https URL")
        self._url = url.rstrip("/")
        self._login = properties.get("basic.auth.user.info") or properties.get(
            "schema.registry.basic.auth.user.info"
        )
        self._authority = properties.get("schema.registry.ssl.ca.location")

    def get(self, path: str) -> dict[str, Any] | None:
        """None only if the registry itself says that it has no such schema."""
        request = urllib.request.Request(self._url + path)
        if self._login:
            request.add_unredirected_header(
                "Authorization", f"Basic {base64.b64encode(self._login.encode()).decode()}"
            )
        cause: object = None
        for attempt in range(_TRIES):
            time.sleep(0.5 * attempt)
            try:
                context = (
                    ssl.create_default_context(cafile=self._authority) if self._authority else None
                )
                with urllib.request.urlopen(request, timeout=TIMEOUT, context=context) as response:
                    return msgspec.json.decode(response.read(), type=dict[str, Any])
            except urllib.error.HTTPError as error:
                with error:
                    if error.code == 404 and _NO_SUCH_SCHEMA in error.read():
                        return None
                if error.code < 500 and error.code not in (408, 429):
                    raise SourceError(
                        f"the schema registry at {self._url} answers {error.code} {error.reason}"
                    ) from None
                cause = error
            except (OSError, ValueError, http.client.HTTPException) as error:
                cause = getattr(error, "reason", error)
        raise UnavailableError(f"cannot reach the schema registry at {self._url}: {cause}")
