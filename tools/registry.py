"""A real schema registry on loopback: Apicurio, through its Confluent API."""

import json
import subprocess
import urllib.request
from pathlib import Path

from tools import maven
from tools.broker import free_port
from tools.waiting import wait_for

APICURIO = "io.apicurio:apicurio-registry-app:2.3.1.Final:tar.gz:all"


class Registry:
    def __init__(self, folder):
        self._log, self._port = Path(folder, "registry.log"), free_port()
        self.url = f"http://127.0.0.1:{self._port}/apis/ccompat/v6"

    def register(self, subject, schema, kind="AVRO", references=()):
        """The schema's id. `references` are (name, subject) pairs, of first versions."""
        text = schema if isinstance(schema, str) else json.dumps(schema)
        named = [{"name": name, "subject": own, "version": 1} for name, own in references]
        body = {"schema": text, "schemaType": kind, "references": named}
        return self.ask("POST", f"/subjects/{subject}/versions", body)["id"]

    def ask(self, method, path, body=None):
        headers = {"Content-Type": "application/vnd.schemaregistry.v1+json"}
        request = urllib.request.Request(
            self.url + path, body and json.dumps(body).encode(), headers, method=method
        )
        with urllib.request.urlopen(request, timeout=60) as response:
            return json.load(response)

    def __enter__(self):
        (jar,) = maven.unpack(APICURIO).glob("*-runner.jar")
        settings = [
            "-Xmx256m",
            "-XX:+UseSerialGC",
            "-Dquarkus.http.host=127.0.0.1",
            f"-Dquarkus.http.port={self._port}",
        ]
        with open(self._log, "wb") as log:
            self.process = subprocess.Popen(
                ["java", *settings, "-jar", jar], stdout=log, stderr=log, cwd=self._log.parent
            )
        wait_for(lambda: self.ask("GET", "/subjects"), self.process, self._log)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
