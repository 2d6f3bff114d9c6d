"""TLS settings: Java's stores and protocols in librdkafka's terms, and those as a context."""

import re
import ssl
import tempfile
import textwrap
import warnings
from collections.abc import Mapping
from pathlib import Path

from streamcore import StreamcoreWarning, UsageError
from streamcore.toolkit import require

_INLINE = {"ssl.truststore.certificates": "ssl.ca.pem", "ssl.keystore.key": "ssl.key.pem",
           "ssl.keystore.certificate.chain": "ssl.certificate.pem"}  # fmt: skip
_JKS = b"\xfe\xed\xfe\xed"
# librdkafka cannot be told a least version. This suite needs a shared key, so TLS 1.2 has none to use.
_ONLY_TLS_13 = "PSK-AES256-GCM-SHA384"
#: Those that `tls_context` applies.
TLS_KEYS = re.compile(
    r"ssl\.((ca|certificate|key)\.(pem|location)|key\.password|crl\.location|cipher\.suites|endpoint\.ident.*)$"
    r"|enable\.ssl\.certificate\.verification"
)


def with_pem_stores(given: Mapping[str, str], path: str) -> dict[str, str]:
    values = {_INLINE.get(key, key): value for key, value in given.items()}
    values |= {key: _rewrapped(value) for key, value in values.items() if key in _INLINE.values()}
    for store in ("truststore", "keystore"):
        location, password, _ = (
            values.pop(f"ssl.{store}.{n}", "") for n in ("location", "password", "type")
        )
        if location:
            values |= _store(store, location, password, path)
    if values.get("ssl.endpoint.identification.algorithm") == "":
        values["ssl.endpoint.identification.algorithm"] = "none"
    _translate_protocols(values, path)
    return values


def tls_context(values: Mapping[str, str]) -> ssl.SSLContext:
    authority = values.get("ssl.ca.location") if values.get("ssl.ca.location") != "probe" else None
    place = {"capath" if authority and Path(authority).is_dir() else "cafile": authority}
    try:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if authority or "ssl.ca.pem" in values:
            context.load_verify_locations(**place, cadata=values.get("ssl.ca.pem"))
        else:
            context.load_default_certs()
        is_verified = values.get("enable.ssl.certificate.verification", "true").lower() != "false"
        context.check_hostname = (
            is_verified
            and values.get("ssl.endpoint.identification.algorithm", "").lower() != "none"
        )
        context.verify_mode = ssl.CERT_REQUIRED if is_verified else ssl.CERT_NONE
        if "ssl.crl.location" in values:
            context.load_verify_locations(values["ssl.crl.location"])
            context.verify_flags |= ssl.VERIFY_CRL_CHECK_LEAF
        if (suites := values.get("ssl.cipher.suites")) == _ONLY_TLS_13:
            context.minimum_version = ssl.TLSVersion.TLSv1_3
        elif suites:
            context.set_ciphers(suites)
        if identity := [pem for part in ("certificate", "key") if (pem := _pem(values, part))]:
            with tempfile.NamedTemporaryFile("w") as file:  # The module reads only files.
                print(*identity, sep="\n", file=file, flush=True)
                context.load_cert_chain(file.name, password=values.get("ssl.key.password", ""))
    except (OSError, ValueError) as error:
        raise UsageError(f"the TLS settings of --kafka-config cannot be used: {error}") from None
    return context


def _pem(values: Mapping[str, str], part: str) -> str | None:
    location = values.get(f"ssl.{part}.location")
    return values.get(f"ssl.{part}.pem") or (location and Path(location).read_text("utf-8"))


def _rewrapped(text: str) -> str:
    """A properties file gives PEM on one line."""
    blocks = re.findall(
        r"(-----BEGIN [^-]+-----)(.*?)(-----END [^-]+-----)", text.replace("\\n", " "), re.DOTALL
    )
    lines = (
        [begin, *textwrap.wrap("".join(body.split()), 64), end, ""] for begin, body, end in blocks
    )
    return "".join("\n".join(block) for block in lines) or text


def _store(store: str, location: str, password: str, path: str) -> dict[str, str]:
    try:
        data = Path(location).read_bytes()
    except OSError as error:
        raise UsageError(
            f"{path}: cannot read the ssl.{store} {location}: {error.strerror}"
        ) from None
    if b"-----BEGIN " in data:
        parts = ["ca"] if store == "truststore" else ["certificate", "key"]
        return {f"ssl.{part}.location": location for part in parts}
    if data.startswith(_JKS):
        raise UsageError(
            f"{path}: only Java reads the JKS ssl.{store}. Convert it: keytool -importkeystore "
            f"-srckeystore {location} -destkeystore {store}.p12 -deststoretype PKCS12"
        )
    forms = require("cryptography.hazmat.primitives.serialization")
    load = require("cryptography.hazmat.primitives.serialization.pkcs12").load_key_and_certificates
    try:
        key, own, others = load(data, password.encode() or None)
    except ValueError:
        raise UsageError(
            f"{path}: {location} is not a PKCS#12 store, or ssl.{store}.password is wrong"
        ) from None
    chain = "".join(
        each.public_bytes(forms.Encoding.PEM).decode() for each in (own, *others) if each
    )
    if store == "truststore":
        return {"ssl.ca.pem": chain}
    if key is None:
        raise UsageError(f"{path}: the ssl.keystore {location} holds no key")
    secret = key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption())
    return {"ssl.certificate.pem": chain, "ssl.key.pem": secret.decode()}


def _translate_protocols(values: dict[str, str], path: str) -> None:
    """Both clients speak TLS 1.2 and 1.3. Java's `ssl.protocol` is only a highest version."""
    highest = values.pop("ssl.protocol", "TLS")
    enabled = set(re.findall(r"[\w.]+", values.pop("ssl.enabled.protocols", "TLSv1.2,TLSv1.3")))
    enabled &= (
        {"TLSv1.2", "TLSv1.3"} if highest in ("TLS", "SSL", "TLSv1.3") else {"TLSv1.2"} & {highest}
    )
    if not enabled:
        raise UsageError(
            f"{path}: ssl.protocol and ssl.enabled.protocols allow neither TLSv1.2 nor TLSv1.3"
        )
    if "TLS_" in values.get("ssl.cipher.suites", ""):
        names = {
            name: suite["name"]
            for suite in ssl.create_default_context().get_ciphers()
            for name in _java_names(suite["name"])
        }
        asked = re.findall(r"\w+", values["ssl.cipher.suites"])
        values["ssl.cipher.suites"] = (
            ":".join(names[name] for name in asked if name in names) or _ONLY_TLS_13
        )
        _warn(f"{path}: ssl.cipher.suites limits only TLS 1.2 here")
    if enabled == {"TLSv1.3"}:
        values["ssl.cipher.suites"] = _ONLY_TLS_13
    elif enabled == {"TLSv1.2"}:
        _warn(
            f"{path}: ssl.protocol and ssl.enabled.protocols cannot rule out TLSv1.3, which is used if it is offered"
        )


def _java_names(suite: str) -> list[str]:
    """OpenSSL's ECDHE-RSA-AES128-SHA256 is TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256."""
    if (
        parts := re.fullmatch(r"(\w+)-(\w+)-(?:AES(\d+)(-GCM)?-(\w+)|CHACHA20-POLY1305)", suite)
    ) is None:
        return []
    cipher = (
        f"AES_{parts[3]}_{'GCM' if parts[4] else 'CBC'}_{parts[5]}"
        if parts[3]
        else "CHACHA20_POLY1305_SHA256"
    )
    return [f"TLS_{parts[1]}_{parts[2]}_WITH_{cipher}"]


def _warn(text: str) -> None:
    warnings.warn(text, StreamcoreWarning, 1)
