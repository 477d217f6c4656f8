"""One Apache Kafka node, from Maven Central. Beside its plain listener it has one with TLS and SCRAM."""

import base64
import uuid

from tests.servers import free_port
from tests.stack.processes import Process, listens
from tests.stack.programs import installed, run

VERSION = "4.3.2"
USER, PASSWORD = "voxlane", "only-for-tests"
POM = f"""<project><modelVersion>4.0.0</modelVersion><groupId>x</groupId><artifactId>x</artifactId><version>1</version>
<dependencies>
<dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{VERSION}</version></dependency>
<dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>2.0.17</version></dependency>
</dependencies></project>"""
# A small heap and only the quick compiler: it starts sooner, and leaves the cores to what is being tested.
JAVA = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]


def _install(folder):
    folder.mkdir()
    (folder / "pom.xml").write_text(POM)
    run("mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies", "-DoutputDirectory=libs", cwd=folder)


def kafka(folder):
    """`.address`, `.secure_address` and `.certificate` come with it."""
    java = [
        *JAVA,
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        "-cp",
        f"{installed(f'kafka-{VERSION}', _install)}/libs/*",
    ]
    plain, secure, controller = (f"127.0.0.1:{free_port()}" for _ in range(3))
    key, certificate, properties = (folder / name for name in ("key.pem", "certificate.pem", "server.properties"))
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate, *subject)
    key.write_text(key.read_text() + certificate.read_text())
    settings = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "log.dirs": folder / "logs",
        "listeners": f"PLAINTEXT://{plain},SASL_SSL://{secure},CONTROLLER://{controller}",
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.bootstrap.servers": controller,
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": key,
        "sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
            "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        ),
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 2,
        "auto.create.topics.enable": "false",
        "group.initial.rebalance.delay.ms": 0,
        "group.min.session.timeout.ms": 500,
        # How long a killed node must wait before it may come back.
        "broker.session.timeout.ms": 4000,
        "broker.heartbeat.interval.ms": 1000,
    }
    properties.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
    scram = f"--add-scram=SCRAM-SHA-512=[name={USER},password={PASSWORD}]"
    run(
        *java,
        "kafka.tools.StorageTool",
        "format",
        "--standalone",
        f"--cluster-id={cluster_id}",
        "-c",
        properties,
        scram,
    )
    node = Process([*java, "kafka.Kafka", properties], folder / "log", lambda: listens(int(plain.split(":")[1])))
    node.address, node.secure_address, node.certificate = plain, secure, certificate
    return node
