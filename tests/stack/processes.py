"""A server as a process group, which can be stopped, killed, frozen and started again."""

import os
import signal
import socket
import subprocess
from contextlib import suppress

import httpx2
import psutil

from tests.servers import until


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True


def answers(url):
    with suppress(httpx2.TransportError):
        return httpx2.get(url, trust_env=False, verify=False).is_success


class Process:
    def __init__(self, command, log, is_ready, environment=(), **settings):
        self.command, self.log, self.is_ready = [str(word) for word in command], log, is_ready
        self._settings = {"env": os.environ | dict(environment), "start_new_session": True, **settings}
        self.popen = None

    def start(self):
        with self.log.open("a") as log:
            self.popen = subprocess.Popen(self.command, stdout=log, stderr=log, **self._settings)
        return self

    def wait_until_ready(self):
        def ready():
            assert self.popen.poll() is None, f"{self.command[0]} ended: {self.log.read_text()[-3000:]}"
            return self.is_ready()

        until(ready, 180, 0.2)
        return self

    def family(self):
        """PostgreSQL's children leave its process group."""
        with suppress(psutil.NoSuchProcess):
            if self.popen and self.popen.poll() is None:
                return [parent := psutil.Process(self.popen.pid), *parent.children(recursive=True)]
        return []

    def signal(self, number):
        for member in self.family():
            with suppress(psutil.NoSuchProcess):
                member.send_signal(number)

    def freeze(self):
        self.signal(signal.SIGSTOP)

    def thaw(self):
        self.signal(signal.SIGCONT)

    def kill(self):
        self.signal(signal.SIGKILL)
        if self.popen:
            self.popen.wait()

    def stop(self):
        self.popen.terminate()
        self.popen.wait(60)

    def restart(self):
        self.kill()
        return self.start().wait_until_ready()

    def cpu_seconds(self):
        seconds = 0
        for member in self.family():
            with suppress(psutil.NoSuchProcess):
                seconds += sum(member.cpu_times()[:4])
        return seconds
