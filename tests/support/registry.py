"""OCI registries on loopback: Debian's docker-registry, and a proxy that makes it misbehave."""

import contextlib
import http.client
import http.server
import json
import re
import subprocess
import threading
import time

import pytest

from tools.debian import ensure_program

USER, PASSWORD = "team", "secret"
PASSWORD_BCRYPT = "$2b$04$hGqQpRiAp2pffY7p9Hm4Ruf5O6aizEWj7JSIjh5gVZaiKP6GuVJDq"


@contextlib.contextmanager
def registry(folder, with_password=False, with_tls=False):
    """Gives its address. Its certificate, if it has one, is `certificate.pem` in `folder`."""
    program = ensure_program("docker-registry")
    if program is None:
        pytest.skip("needs docker-registry, or apt to fetch it")
    folder.mkdir(exist_ok=True)
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(folder)}},
        "http": {"addr": "127.0.0.1:0"},
    }
    if with_password:
        (folder / "users").write_text(f"{USER}:{PASSWORD_BCRYPT}\n")
        settings["auth"] = {"htpasswd": {"realm": "tests", "path": str(folder / "users")}}
    if with_tls:
        tls = settings["http"]["tls"] = {"certificate": f"{folder}/certificate.pem", "key": f"{folder}/key.pem"}
        request = "openssl req -x509 -newkey rsa:2048 -noenc -subj /CN=tests -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*request.split(), "-out", tls["certificate"], "-keyout", tls["key"]], check=True)
    (folder / "settings.yml").write_text(json.dumps(settings))
    log = folder / "log"
    # From version 3 on, it would send traces to a collector's port.
    silent = {"OTEL_TRACES_EXPORTER": "none"}
    with log.open("w") as output:
        server = subprocess.Popen([program, "serve", folder / "settings.yml"], stdout=output, stderr=output, env=silent)
    try:
        deadline = time.monotonic() + 60
        while not (listening := re.search(r'listening on (127\.0\.0\.1:\d+)[",]', log.read_text())):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.02)
        yield listening[1]
    finally:
        server.kill()
        server.wait()


@contextlib.contextmanager
def proxy(address, answer):
    """Gives its address. `answer(request, status, headers, body)` is given the registry's reply, and sends one."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            with contextlib.closing(http.client.HTTPConnection(address)) as connection:
                connection.request(self.command, self.path, headers=dict(self.headers))
                response = connection.getresponse()
                answer(self, response.status, dict(response.headers), response.read())

        do_HEAD = do_GET

        def reply(self, status, headers, body):
            self.send_response_only(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
