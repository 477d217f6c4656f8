"""Kafka, MinIO, PostgreSQL and Redis. Each starts when it is first asked for."""

import os
import shutil
import tempfile
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import boto3
import psycopg

from tests.servers import free_port, variables
from tests.stack.kafka import kafka
from tests.stack.processes import Process, answers, listens
from tests.stack.programs import conda_program, run

SECRET = "only-for-tests"
ACCOUNT = {"aws_access_key_id": SECRET, "aws_secret_access_key": SECRET}
AWS = {name.upper(): value for name, value in ACCOUNT.items()} | {
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def minio(folder):
    address = f"127.0.0.1:{free_port()}"
    settings = {"MINIO_ROOT_USER": SECRET, "MINIO_ROOT_PASSWORD": SECRET}
    settings |= dict.fromkeys(("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"), "off")
    command = [conda_program("minio", "minio-server"), "server", "--quiet", "--address", address]
    command += ["--certs-dir", folder / "certs", folder / "data"]
    server = Process(command, folder / "log", lambda: answers(f"http://{address}/minio/health/cluster"), settings)
    server.url = f"http://{address}"
    return server


def postgres(folder):
    programs, port = conda_program("initdb", "postgresql").resolve().parent, free_port()
    settings = {"cwd": folder}
    if os.geteuid() == 0:  # as which it refuses to run
        settings["user"] = "nobody"
        shutil.chown(folder, "nobody")
    run(
        programs / "initdb",
        "--no-sync",
        "--auth=trust",
        "-U",
        "voxlane",
        "-E",
        "UTF8",
        "--locale=C",
        "data",
        **settings,
    )
    options = ["listen_addresses=127.0.0.1", f"port={port}", "unix_socket_directories=", "max_connections=300"]
    url = f"postgresql://voxlane@127.0.0.1:{port}"

    def is_ready():
        with suppress(psycopg.OperationalError), psycopg.connect(f"{url}/postgres"):
            return True

    command = [programs / "postgres", "-D", "data", *(f"--{option}" for option in options)]
    server = Process(command, folder / "log", is_ready, **settings)
    server.url = url
    return server


def redis(folder):
    """It keeps nothing on disk, so a restart loses all."""
    port = free_port()
    command = [conda_program("redis-server", "redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    server = Process(command, folder / "log", lambda: listens(port), cwd=folder)
    server.url = f"redis://127.0.0.1:{port}/0"
    return server


SERVERS = {make.__name__: make for make in (kafka, minio, postgres, redis)}


class Infrastructure:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="voxlane-stack-"))
        self.folder.chmod(0o711)
        self.started = {}
        self._numbers = count()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in self.started.values():
            server.kill()
        shutil.rmtree(self.folder)

    def __getitem__(self, name):
        self.start(name)
        return self.started[name]

    def start(self, *names):
        names = [name for name in names or SERVERS if name not in self.started]
        for name in names:
            (self.folder / name).mkdir(exist_ok=True)
            self.started[name] = SERVERS[name](self.folder / name).start()
        for name in names:
            self.started[name].wait_until_ready()

    def s3(self):
        session = boto3.Session(region_name="us-east-1", **ACCOUNT)
        return closing(session.client("s3", endpoint_url=self["minio"].url))

    def new_name(self):
        return f"voxlane{next(self._numbers)}"

    def database(self):
        """The URL of a new, empty one."""
        url, name = self["postgres"].url, self.new_name()
        with psycopg.connect(f"{url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{url}/{name}"

    def environment(self):
        """The settings of a new cluster, with a database, a bucket and topics of its own, all still to be prepared."""
        self.start()
        name = self.new_name()
        return AWS | variables(
            database_url=self.database(),
            redis_url=self["redis"].url,
            s3_endpoint=self["minio"].url,
            s3_bucket=name,
            kafka_servers=self["kafka"].address,
            kafka_prefix=name,
        )
