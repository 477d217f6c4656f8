"""Servers for tests and benchmarks, all on loopback: voxlane itself, and a stand-in for a business's web site."""

import json
import os
import random
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, cycle

import httpx2

from voxlane import Client

ADMIN_KEY = "the-admin-key-of-the-tests"
_names = count()
_ports = cycle(random.SystemRandom().sample(range(12000, 32000), 20000))


def free_port():
    """Below the ports that outgoing connections take, since a server may bind it much later, or again."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", next(_ports))) as probe:
            return probe.getsockname()[1]


def variables(**settings):
    return {f"VOXLANE_{name.upper()}": str(value) for name, value in settings.items()}


def until(condition, seconds=60, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return result


class Api:
    """The gateway of a server or a cluster, as its operator uses it. `settings` become VOXLANE_ variables."""

    def __init__(self, environment=(), **settings):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        settings = {"admin_key": ADMIN_KEY, "allowed_networks": "127.0.0.1", **settings}
        self.environment = variables(**settings) | dict(environment)
        self.admin = self.session(settings["admin_key"])
        self._open = [self.admin]

    def session(self, key):
        return httpx2.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {key}"}, timeout=120, trust_env=False
        )

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        for session in self._open:
            session.close()
        self.stop()

    def business(self, **terms):
        """An HTTP session with a new business's key. `.name`, `.key` and `.client`, a voxlane.Client, come with it."""
        added = self.admin.post("/v1/admin/businesses", json={"name": f"business-{next(_names)}", **terms})
        assert added.status_code == 201, added.text
        session = self.session(added.json()["key"])
        session.name, session.key = added.json()["name"], added.json()["key"]
        session.client = Client(self.url, session.key)
        self._open += [session, session.client]
        return session

    def change(self, business, **terms):
        return self.admin.patch(f"/v1/admin/businesses/{business.name}", json=terms)


class Server(Api):
    """`voxlane serve` as a process."""

    def __init__(self, data, *models, log=None, environment=(), **settings):
        super().__init__(environment, **settings)
        self.data, self.models = data, models
        self.log = log or data.with_suffix(".log")

    def start(self):
        command = [sys.executable, "-m", "voxlane", "serve", "--data", self.data, "--port", str(self.port)]
        with self.log.open("a") as log:
            command += [f"--model={model}" for model in self.models]
            self.process = subprocess.Popen(command, env=os.environ | self.environment, stderr=log)
        until(self._ready, 120)
        return self

    def _ready(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(httpx2.TransportError):
            return self.admin.get("/readyz").is_success

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def objects(self, owner=""):
        return sorted(path.name for path in (self.data / "objects").rglob("*") if owner in path.name and path.is_file())

    def log_lines(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


class _Site(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.path, dict(self.headers), body))
        answers = self.server.answers.get(self.path, [(200, {}, b"")])
        status, headers, content = answers.pop(0) if len(answers) > 1 else answers[0]
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in ({"Content-Length": len(content)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def site():
    """`.answers[path]` lists (status, headers, body), of which the last repeats. `.requests` is what came."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Site) as server:
        server.url, server.answers, server.requests = f"http://127.0.0.1:{server.server_port}", {}, []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
