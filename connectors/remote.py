"""Reaching a broker or a schema registry: the client properties, and how long to wait."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from streamcore import SourceError, UsageError

#: In seconds, for any one request.
TIMEOUT = 5.0

_SECRET_KEYS = re.compile(r"password|secret|token|jaas|user\.info|\.pem$|\.key$")
# What exactly-once reading depends on, and what only Java clients understand.
_NOT_PASSED_ON = re.compile(
    r"bootstrap\.servers|group\.id|enable\.auto\.|auto\.offset\.reset|isolation\.level|allow\.auto\.create"
    r"|.*serializer$|schema\.registry\.|basic\.auth\.|sasl\.jaas\.config|ssl\.(trust|key)store\.|acks$"
)


class UnavailableError(SourceError):
    """A server does not answer just now. It may again."""


@dataclass(frozen=True)
class Properties:
    """A client properties file, in the spelling of librdkafka or of the Java client."""

    values: dict[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def read(cls, path: str | None) -> "Properties":
        if path is None:
            return cls()
        try:
            text = Path(path).read_text(encoding="utf-8-sig")
        except OSError as error:
            raise UsageError(f"cannot read --kafka-config {path}: {error.strerror}") from None
        except UnicodeError:
            raise UsageError(f"--kafka-config {path} is not UTF-8") from None
        values: dict[str, str] = {}
        pending = ""
        for number, line in enumerate(text.splitlines(), 1):
            line, pending = pending + line.strip(), ""
            if not line or line[0] in "#!":
                continue
            if line.endswith("\\"):
                pending = line[:-1]
            elif match := re.fullmatch(r"([\w.-]+)\s*[=:]\s*(.*)", line):
                values[match[1]] = _substituted(match[2], f"{path}:{number}")
            else:  # The line itself may be a secret.
                raise UsageError(f"{path}:{number}: expected name=value")
        values = _in_librdkafka_terms(values, path)
        secrets = [value for key, value in values.items() if value and _SECRET_KEYS.search(key)]
        return cls(values, tuple(sorted(secrets, key=len, reverse=True)))

    @property
    def for_client(self) -> dict[str, str]:
        return {key: value for key, value in self.values.items() if not _NOT_PASSED_ON.match(key)}

    def scrub(self, text: object) -> str:
        """A client's error, without any secret that it quotes."""
        scrubbed = str(text)
        for secret in self.secrets:
            scrubbed = scrubbed.replace(secret, "***")
        return scrubbed


def _substituted(value: str, place: str) -> str:
    def variable(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise UsageError(f"{place}: the environment variable {match[1]} is not set")
        return os.environ[match[1]]

    return re.sub(r"\$\{(?:env:)?(\w+)\}", variable, value)


def _in_librdkafka_terms(values: dict[str, str], path: str) -> dict[str, str]:
    values = dict(values)
    if "sasl.mechanisms" in values:
        values["sasl.mechanism"] = values.pop("sasl.mechanisms")
    for name, _, value in re.findall(
        r"""(username|password)\s*=\s*(["'])(.*?)\2""", values.get("sasl.jaas.config", "")
    ):
        values.setdefault(f"sasl.{name}", value)
    for store, keys in (("truststore", ["ca"]), ("keystore", ["certificate", "key"])):
        if (location := values.get(f"ssl.{store}.location")) is not None:
            if values.get(f"ssl.{store}.type", "").upper() != "PEM":
                raise UsageError(
                    f"{path}: only Java reads that ssl.{store}. Export it as PEM, and set ssl.{keys[0]}.location"
                )
            values |= {f"ssl.{key}.location": location for key in keys}
    if values.get("ssl.endpoint.identification.algorithm") == "":
        values["ssl.endpoint.identification.algorithm"] = "none"
    return values
