"""A client properties file, in the spelling of librdkafka or of the Java client."""

import os
import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path

from streamcore import StreamcoreWarning, UsageError

from .tls import with_pem_stores

#: In seconds, for any one request.
TIMEOUT = 5.0

_SECRET_KEYS = re.compile(r"password|secret|token$|jaas|user\.info|\.pem$|\.key$")
# What exactly-once reading depends on, what is the registry's, and the tuning that only Java has.
_NOT_PASSED_ON = re.compile(
    r"bootstrap\.servers|group\.id|enable\.auto\.|auto\.offset\.reset|isolation\.level|allow\.auto\.create"
    r"|.*serializer$|schema\.registry\.|basic\.auth\.|bearer\.auth\.|acks$|max\.poll\.records|buffer\.memory"
    r"|max\.block\.ms|default\.api\.timeout|fetch\.max\.wait|metrics?\.|.*\.classes$|partitioner\.class"
    r"|auto\.register|use\.latest|specific\.|partition\.assignment"
)
_JAVA_ONLY = re.compile(
    r"ssl\.(provider|secure\.random|\w+manager\.algorithm|engine\.factory)|security\.providers"
    r"|sasl\.(login\.|client\.callback|oauthbearer\.(?!method|client\.(id|secret)|scope|token\.endpoint|ext|config|grant|assertion))"
)
_RENAMED = {
    "sasl.mechanisms": "sasl.mechanism",
    "receive.buffer.bytes": "socket.receive.buffer.bytes",
    "send.buffer.bytes": "socket.send.buffer.bytes",
    "max.request.size": "message.max.bytes",
    "compression.codec": "compression.type",
    "sasl.oauthbearer.client.credentials.client.id": "sasl.oauthbearer.client.id",
    "sasl.oauthbearer.client.credentials.client.secret": "sasl.oauthbearer.client.secret",
}
_JAAS_OPTIONS = {
    "username": "sasl.username",
    "password": "sasl.password",
    "clientId": "sasl.oauthbearer.client.id",
    "clientSecret": "sasl.oauthbearer.client.secret",
    "scope": "sasl.oauthbearer.scope",
}
_JAAS_OPTION = r"""([\w.]+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|([^\s;]+))"""
_REGISTRY = "schema.registry."


@dataclass(frozen=True)
class Properties:
    #: In librdkafka's terms, with every store as PEM.
    values: dict[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def read(cls, path: str | None) -> "Properties":
        if path is None:
            return cls()
        given = _parsed(path)
        values = with_pem_stores(_in_librdkafka_terms(given), path)
        secrets = {
            v for each in (given, values) for k, v in each.items() if v and _SECRET_KEYS.search(k)
        }
        return cls(values, tuple(sorted(secrets, key=len, reverse=True)))

    @property
    def for_client(self) -> dict[str, str]:
        return {key: value for key, value in self.values.items() if not _NOT_PASSED_ON.match(key)}

    @property
    def for_registry(self) -> dict[str, str]:
        own = {
            k.removeprefix(_REGISTRY): v for k, v in self.values.items() if k.startswith(_REGISTRY)
        }
        logins = {
            k: v for k, v in self.values.items() if k.startswith(("basic.auth.", "bearer.auth."))
        }
        return with_pem_stores(own | logins, "--kafka-config")

    def scrub(self, text: object) -> str:
        """A client's error, without any secret that it quotes."""
        scrubbed = str(text)
        for secret in self.secrets:
            scrubbed = scrubbed.replace(secret, "***")
        return scrubbed


def warn_unused(key: str) -> None:
    warnings.warn(
        f"--kafka-config sets {key}, which this client cannot apply", StreamcoreWarning, 1
    )


def _parsed(path: str) -> dict[str, str]:
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"cannot read --kafka-config {path}: {error.strerror}") from None
    except UnicodeError:
        raise UsageError(f"--kafka-config {path} is not UTF-8") from None
    values: dict[str, str] = {}
    pending = ""
    for number, line in enumerate([*text.splitlines(), ""], 1):
        line, pending = pending + line.strip(), ""
        if not line or line[0] in "#!":
            continue
        if (len(line) - len(line.rstrip("\\"))) % 2:
            pending = line[:-1]
        elif match := re.fullmatch(r"([\w.-]+)\s*[=:]\s*(.*)", line):
            values[match[1]] = _substituted(_unescaped(*match.groups()), f"{path}:{number}")
        else:  # The line itself may be a secret.
            raise UsageError(f"{path}:{number}: expected name=value")
    return values


def _unescaped(key: str, value: str) -> str:
    """Java's escapes. Under a key that only librdkafka has, two backslashes stay two."""
    marks = r"[=:#!]" if key == "sasl.password" else r"[=:#! \"\\]"
    return re.sub(rf"\\({marks})", r"\1", value)


def _substituted(value: str, place: str) -> str:
    def variable(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise UsageError(f"{place}: the environment variable {match[1]} is not set")
        return os.environ[match[1]]

    return re.sub(r"\$\{(?:env:)?(\w+)\}", variable, value)


def _in_librdkafka_terms(given: dict[str, str]) -> dict[str, str]:
    values = {_RENAMED.get(key, key): value for key, value in given.items()}
    extensions = []
    for name, *forms in re.findall(_JAAS_OPTION, values.pop("sasl.jaas.config", "")):
        value = re.sub(r"\\([\"'\\])", r"\1", "".join(forms))
        if name in _JAAS_OPTIONS:
            values.setdefault(_JAAS_OPTIONS[name], value)
        elif name.startswith("extension_"):
            extensions.append(f"{name.removeprefix('extension_')}={value}")
        else:
            warn_unused(f"{name} in sasl.jaas.config")
    if extensions:
        values.setdefault("sasl.oauthbearer.extensions", ",".join(extensions))
    if "sasl.oauthbearer.token.endpoint.url" in values:
        values.setdefault("sasl.oauthbearer.method", "oidc")
    for key, value in list(values.items()):
        if _JAVA_ONLY.match(key):
            # That handler does the client-credentials login, which the endpoint alone asks for here.
            if not value.endswith("OAuthBearerLoginCallbackHandler"):
                warn_unused(key)
            del values[key]
        elif key.endswith(".buffer.bytes") and value == "-1":  # The system's default.
            del values[key]
    return values
