"""librdkafka's properties as kafka-python's arguments."""

from collections.abc import Mapping
from typing import Any

from kafka import errors
from kafka.net.sasl.oauth import AbstractTokenProvider

from streamcore import SourceError

from ...remote.oauth import Tokens
from ...remote.properties import warn_unused
from ...remote.tls import TLS_KEYS, tls_context

_RENAMED = {
    "sasl.username": "sasl_plain_username",
    "sasl.password": "sasl_plain_password",
    "message.max.bytes": "max_request_size",
    "socket.receive.buffer.bytes": "receive_buffer_bytes",
    "socket.send.buffer.bytes": "send_buffer_bytes",
}
_OAUTH = "method", "client.id", "client.secret", "scope", "token.endpoint.url", "extensions"


class _Provider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, tokens: Tokens, extensions: str) -> None:
        self._tokens, self._extensions = tokens, extensions

    def token(self) -> str:
        try:
            return self._tokens.token()
        except SourceError as error:  # This fails the one connection, which is then tried again.
            raise errors.KafkaConnectionError(str(error)) from None

    def extensions(self) -> dict[str, str]:
        return dict(
            pair.strip().partition("=")[::2] for pair in self._extensions.split(",") if pair
        )


def translated(
    values: Mapping[str, str], defaults: Mapping[str, Any], tokens: Tokens | None
) -> dict[str, Any]:
    config: dict[str, Any] = {}
    if "SSL" in values.get("security.protocol", "").upper():
        config["ssl_context"] = tls_context(values)
    if tokens is not None:
        config["sasl_oauth_token_provider"] = _Provider(
            tokens, values.get("sasl.oauthbearer.extensions", "")
        )
    for key, value in values.items():
        if TLS_KEYS.match(key) or (tokens and key.removeprefix("sasl.oauthbearer.") in _OAUTH):
            continue
        if (name := _RENAMED.get(key, key.replace(".", "_"))) in defaults:
            config[name] = _typed(name, value, defaults[name])
        elif any(part in ("ssl", "sasl", "security") for part in key.split(".")):
            warn_unused(key)
    return config


def _typed(name: str, value: str, default: object) -> object:
    if name == "api_version":
        return tuple(map(int, value.split(".")))
    if isinstance(default, bool):
        return value.lower() == "true"
    if name.endswith("buffer_bytes"):
        return int(value) or None
    if isinstance(default, int | float):
        return int(value)
    if name == "compression_type":
        return None if value == "none" else value
    return value.upper() if name in ("security_protocol", "sasl_mechanism") else value
