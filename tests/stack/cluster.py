"""Every service as a process of its own, with Triton, on the real servers."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from voxlane.services.common.ledger.postgres import PostgresLedger

from tests.servers import Api, free_port, variables
from tests.stack.processes import Process, answers
from tests.stack.triton import triton_command

STAGES = ("vad", "acoustic", "decoder", "punct")
SERVICES = ("gateway", "scheduler", *STAGES, "chores")
VOXLANE = [sys.executable, "-m", "voxlane"]


class Cluster(Api):
    """`cluster[name]` is a process. `add` starts one more of a service."""

    def __init__(self, infrastructure, folder, *models, services=SERVICES, instances=1, launcher=VOXLANE, **settings):
        self.infrastructure, self.data, self.models = infrastructure, folder, models
        self.services, self.instances, self.launcher, self.processes = services, instances, launcher, {}
        self.triton_port = free_port()
        defaults = {"data": folder, "kafka_partitions": 4, "triton_address": f"127.0.0.1:{self.triton_port}"}
        super().__init__(**defaults | settings)
        self.environment = infrastructure.environment() | self.environment
        self.bucket = self.environment["VOXLANE_S3_BUCKET"]
        folder.mkdir(parents=True, exist_ok=True)

    def __getitem__(self, name):
        return self.processes[name]

    def command(self, *arguments):
        command = [*VOXLANE, *map(str, arguments)]
        result = subprocess.run(command, env=os.environ | self.environment, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def start(self):
        try:
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda step: self.command("cluster", step), ("migrate", "bucket", "topics")))
            self.command("model", "publish", *self.models)
            self.mirror()
            self._start_triton()
            for service in self.services:
                self.add(service, port=self.port if service == "gateway" else None)
            for process in self.processes.values():
                process.wait_until_ready()
        except BaseException:
            self.stop()
            raise
        return self

    def mirror(self):
        self.command("cluster", "repository", self.data / "repository", "--instances", self.instances)

    def _start_triton(self):
        port = free_port()
        command, environment = triton_command(self.data / "repository", self.triton_port, port)
        # Triton names its shared memory by this prefix, and a killed one cannot remove it.
        command.append(f"--backend-config=python,shm-region-prefix-name=voxlane-{self.triton_port}-")
        ready = f"http://127.0.0.1:{port}/v2/health/ready"
        self.processes["triton"] = Process(
            command, self.data / "triton.out", lambda: answers(ready), environment
        ).start()

    def add(self, service, name=None, *, port=None, **settings):
        port, name = port or free_port(), name or service
        url, environment = f"http://127.0.0.1:{port}", self.environment | variables(**settings)
        command = [*self.launcher, "run", service, "--port", port]
        process = Process(command, self.data / f"{name}.log", lambda: answers(f"{url}/readyz"), environment)
        process.url, self.processes[name] = url, process
        return process.start()

    def remove(self, name):
        self.processes.pop(name).kill()

    def stop(self):
        for process in self.processes.values():
            process.kill()
        for region in Path("/dev/shm").glob(f"voxlane-{self.triton_port}-*"):
            region.unlink()

    def ledger(self):
        return closing(PostgresLedger(self.environment["VOXLANE_DATABASE_URL"], 60))

    def objects(self, owner=""):
        """The keys of jobs' and resources' objects."""
        with self.infrastructure.s3() as s3:
            pages = s3.get_paginator("list_objects_v2").paginate(Bucket=self.bucket)
            keys = [found["Key"] for page in pages for found in page.get("Contents", ())]
        return [key for key in keys if owner in key and not key.startswith("models/")]

    def log_lines(self):
        return [json.loads(line) for log in self.data.glob("*.log") for line in log.read_text().splitlines()]
