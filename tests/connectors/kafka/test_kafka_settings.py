"""Java's client properties and OAuth, alike under both clients, on a real broker."""

import base64
import json
import subprocess
import time
from pathlib import Path

import pytest

from streamcore import StreamcoreWarning
from streamcore.connectors.kafka.clients import confluent, pure
from streamcore.connectors.remote.properties import Properties
from tests.kafka_support import PASSWORD, Topic
from tests.support import http_server, ok, points_in, refused

JAVA = "ssl.protocol=TLSv1.3\nmax.request.size=2000000\nreceive.buffer.bytes=65536\ncompression.type=none\nmax.poll.records=9\n"


@pytest.fixture(params=["confluent", "python"])
def client(request, real_cluster):
    return "--kafka-client", request.param, "--kafka-config", "c.properties"


def inline(path):
    return " \\\n  ".join(Path(path).read_text().splitlines())


def round_trip(cluster, address, client, properties):
    topic = Topic(cluster).create()
    Path("c.properties").write_text(properties)
    Path("e.jsonl").write_text('{"x": 1}\n{"x": 2}\n')
    url = f"kafka://{address}/{topic.name}"
    ok("replay", "e.jsonl", "--to", url, *client)
    outcome = ok("ingest", url, "--state", f"{topic.name}.sc", *client)
    assert points_in(f"{topic.name}.sc") == [[1], [2]]
    return outcome.err, url


def test_inline_pem_and_an_unquoted_login(cluster, client):
    login = f"sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username\\=ada password\\={PASSWORD};"
    trust = f"ssl.truststore.type=PEM\nssl.truststore.certificates={inline(cluster.authority)}"
    properties = f"{JAVA}security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n{login}\n{trust}\nssl.provider=BC\nssl.enabled.protocols=TLSv1.3"
    said, _ = round_trip(cluster, cluster.secure_address, client, properties)
    assert [line for line in said.splitlines() if "warning" in line] == [
        "warning: --kafka-config sets ssl.provider, which this client cannot apply"
    ]


def test_a_clients_certificate_inline_and_in_pkcs12(cluster, client):
    certificate, key = cluster.authority, cluster.authority.with_name("key.pem")
    export = ["openssl", "pkcs12", "-export", "-in", certificate, "-passout", f"pass:{PASSWORD}"]
    subprocess.run([*export, "-inkey", key, "-out", "keys.p12"], check=True)
    subprocess.run([*export, "-nokeys", "-out", "trust.p12"], check=True)
    stores = "".join(
        f"ssl.{store}store.location={name}.p12\nssl.{store}store.password={PASSWORD}\nssl.{store}store.type=PKCS12\n"
        for store, name in (("key", "keys"), ("trust", "trust"))
    )
    pems = f"ssl.ca.location={certificate}\nssl.keystore.key={inline(key)}\nssl.keystore.certificate.chain={inline(certificate)}"
    for own in (pems, stores):
        said, url = round_trip(
            cluster, cluster.mutual_address, client, f"{JAVA}security.protocol=SSL\n{own}"
        )
        assert "warning" not in said
    Path("c.properties").write_text(stores.replace(PASSWORD, "wrong-one"))
    assert "wrong-one" not in refused(2, "password is wrong", "cluster", url, *client).err


@pytest.mark.slow
def test_oauth(cluster, client, monkeypatch):
    def issue(request):
        if (
            base64.b64decode(request.headers["Authorization"].split()[1]).decode()
            != f"ada:{PASSWORD}"
        ):
            return 401, b"{}"
        scope = request.body.decode().partition("scope=")[2]
        parts = (
            {"alg": "none"},
            {
                "sub": "ada",
                "scope": scope,
                "iat": int(time.time()) - 5,
                "exp": int(time.time()) + 600,
            },
        )
        token = "".join(
            base64.urlsafe_b64encode(json.dumps(p).encode()).decode().rstrip("=") + "."
            for p in parts
        )
        return (
            200,
            json.dumps({"access_token": token, "expires_in": 600}).encode(),
            {"Content-Type": "application/json"},
        )

    with http_server(issue) as issuer:
        module = "org.apache.kafka.common.security.oauthbearer"
        properties = (
            f"security.protocol=SASL_SSL\nssl.ca.location={cluster.authority}\nsasl.mechanism=OAUTHBEARER\n"
            f"sasl.oauthbearer.token.endpoint.url={issuer}/token\n"
            f"sasl.login.callback.handler.class={module}.OAuthBearerLoginCallbackHandler\n"
            f'sasl.jaas.config={module}.OAuthBearerLoginModule required clientId="ada" clientSecret="{PASSWORD}" scope=kafka;'
        )
        said, url = round_trip(cluster, cluster.secure_address, client, properties)
        assert "warning" not in said
        Path("c.properties").write_text(properties.replace(PASSWORD, "wrong-one"))
        assert "wrong-one" not in refused(1, "token endpoint", "cluster", url, *client).err
        monkeypatch.setattr(confluent, "TIMEOUT", 3)
        monkeypatch.setattr(pure, "_MS", 2000)
        Path("c.properties").write_text(properties.replace("scope=kafka", "scope=other"))
        refused(1, "uthentication", "cluster", url, *client)


def test_a_message_that_the_broker_accepts_is_sent(cluster, client):
    Path("c.properties").touch()
    Path("e.jsonl").write_text(json.dumps({"x": 1, "pad": "a" * 1_020_000}) + "\n" + '{"x": 2}\n')
    ok("replay", "e.jsonl", "--to", (url := Topic(cluster).create().url), *client)
    assert ok("cluster", url, "--json").json["events"] == 2


def test_what_cannot_be_applied_is_refused_or_said():
    Path("t.jks").write_bytes(b"\xfe\xed\xfe\xed")
    for line, words in (
        ("ssl.truststore.location=t.jks", "keytool"),
        ("ssl.enabled.protocols=TLSv1.1", "neither"),
    ):
        Path("c.properties").write_text(line)
        with pytest.raises(ValueError, match=words):
            Properties.read("c.properties")
    Path("c.properties").write_text("ssl.protocol=TLSv1.2\nsasl.password=a\\\\b\\=c")
    with pytest.warns(StreamcoreWarning, match="cannot rule out"):
        assert Properties.read("c.properties").for_client == {"sasl.password": "a\\\\b=c"}
