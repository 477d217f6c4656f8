"""Runs a namespace's Pods as local processes, with the commands, variables and probes that their specs give.

Only what a container would supply is changed: where its program is, its volumes' folders, and ports, which move to
free ones on loopback.
"""

import base64
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from tests.servers import free_port
from tests.stack import kafka
from tests.stack.processes import Process, answers, listens
from tests.stack.programs import conda_program, installed
from tests.stack.triton import triton_command

WEED_PORTS = ("master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc")
KAFKA_CONTROLLER_PORT = 9093


@dataclass
class Pod:
    name: str
    ports: dict
    processes: list = field(default_factory=list)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.ports[8000]}"


class Node:
    """`claims` gives the folders of volume claims, and `addresses` those of servers that run elsewhere."""

    def __init__(self, namespace, folder, claims, addresses):
        self.namespace, self.folder, self.claims, self.addresses = namespace, folder, claims, addresses
        self.pods, self._shared_memory = [], f"voxlane-{free_port()}-"
        # A Service's port leads straight to its one Pod.
        self.services = {
            (service["metadata"]["name"], port["port"]): free_port()
            for service in namespace.list("services")
            for port in service["spec"]["ports"]
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pod in self.pods:
            for process in pod.processes:
                process.kill()
        for region in Path("/dev/shm").glob(f"{self._shared_memory}*"):
            region.unlink()

    def run(self, *specs):
        """Returns when each is ready, or has succeeded."""
        with ThreadPoolExecutor(len(specs)) as pool:
            return list(pool.map(self._run, specs))

    def _run(self, found):
        name, spec, labels = found["metadata"]["name"], found["spec"], found["metadata"]["labels"]
        service = f"{labels['app.kubernetes.io/instance']}-{labels['app.kubernetes.io/component']}"
        numbers = [port["containerPort"] for container in spec["containers"] for port in container.get("ports", ())]
        pod = Pod(name, {n: self.services.get((service, n)) or free_port() for n in (*numbers, KAFKA_CONTROLLER_PORT)})
        self.pods.append(pod)
        is_job = spec["restartPolicy"] != "Always"
        for container in (*spec.get("initContainers", ()), *(spec["containers"] if is_job else ())):
            process = self._start(pod, spec, container)
            assert process.popen.wait(180) == 0, process.log.read_text()
        if is_job:
            self.namespace.patch("pods", f"{name}/status", {"status": {"phase": "Succeeded"}}).raise_for_status()
            return pod
        pod.processes.clear()
        for process in [self._start(pod, spec, container) for container in spec["containers"]]:
            process.wait_until_ready()
        self.namespace.set_ready(found).raise_for_status()
        return pod

    def _start(self, pod, spec, container):
        places = {
            mount["mountPath"]: self._volume(pod, next(v for v in spec["volumes"] if v["name"] == mount["name"]))
            for mount in container["volumeMounts"]
        }
        places |= {f"{name}:{port}": f"127.0.0.1:{local}" for (name, port), local in self.services.items()}
        places |= {str(port): local for port, local in pod.ports.items()} | self.addresses
        pattern = rf"(?<![\w.-])({'|'.join(map(re.escape, sorted(places, key=len, reverse=True)))})(?![\w.-])"

        def moved(text):
            return re.sub(pattern, lambda match: str(places[match[0]]), text)

        variables = self._variables(container)
        variables = {name: text if "AUTOSCALER" in name else moved(text) for name, text in variables.items()}
        words = [*container["command"][1:], *container["args"]]
        words = [re.sub(r"\$\((\w+)\)", lambda match: variables[match[1]], moved(word)) for word in words]
        # Compiling the search afresh for each Pod would take most of these tests' time.
        variables.pop("NUMBA_CACHE_DIR", None)
        if spec["automountServiceAccountToken"]:
            kubeconfig = self.namespace.plane.write_kubeconfig(
                pod.name, self.namespace.token(spec["serviceAccountName"])
            )
            variables["VOXLANE_AUTOSCALER_KUBECONFIG"] = str(kubeconfig)
        command, image = self._image(container["command"][0], words)
        environment = {**image, **variables, "AWS_EC2_METADATA_DISABLED": "true"}
        if "CLASSPATH" in variables:
            environment["CLASSPATH"] = f"{installed(f'kafka-{kafka.VERSION}', kafka._install)}/libs/*"
        log = self.folder / pod.name / f"{container['name']}.log"
        process = Process(command, log, lambda: _passes_probes(pod, container), environment, cwd=log.parent)
        pod.processes.append(process)
        return process.start()

    def _image(self, program, words):
        """The command, and the variables that its image would set."""
        if program == "tritonserver":
            argv, environment = triton_command("", 0, 0)
            backends = [word for word in argv if word.startswith("--backend-directory")]
            regions = f"--backend-config=python,shm-region-prefix-name={self._shared_memory}"
            return [argv[0], *words, *backends, regions], environment
        if program == "weed":
            ports = [f"-{name}={free_port()}" for name in (*WEED_PORTS, "s3.port.grpc")]
            sockets = [f"-{name}.localSocket={name}.sock" for name in ("filer", "s3")]
            return [conda_program("weed", "seaweedfs"), *words, *ports, *sockets], {}
        if program == "redis-server":
            return [conda_program(program, program), *words], {}
        if program == "sh":
            return [program, *words], {"JAVA_TOOL_OPTIONS": " ".join(kafka.JAVA[1:])}
        return [Path(sys.executable).with_name(program), *words], {}

    def _volume(self, pod, volume):
        if (claim := volume.get("persistentVolumeClaim", {}).get("claimName")) in self.claims:
            return self.claims[claim]
        (folder := self.folder / pod.name / volume["name"]).mkdir(parents=True, exist_ok=True)
        if "configMap" in volume:
            for name, text in self.namespace.get("configmaps", volume["configMap"]["name"])["data"].items():
                (folder / name).write_text(text, "utf-8")
        return folder

    def _variables(self, container):
        variables = {}
        for source in container.get("envFrom", ()):
            variables |= self.namespace.get("configmaps", source["configMapRef"]["name"])["data"]
        for variable in container.get("env", ()):
            match variable.get("valueFrom"):
                case {"secretKeyRef": {"name": name, "key": key}}:
                    value = base64.b64decode(self.namespace.get("secrets", name)["data"][key]).decode()
                case {"fieldRef": {"fieldPath": "status.podIP"}}:
                    value = "127.0.0.1"
                case None:
                    value = variable.get("value", "")
            variables[variable["name"]] = value
        return variables


def _passes_probes(pod, container):
    ports = {port["name"]: pod.ports[port["containerPort"]] for port in container.get("ports", ())}
    probes = [container[kind] for kind in ("startupProbe", "readinessProbe", "livenessProbe") if kind in container]
    return all(
        answers(f"http://127.0.0.1:{ports[probe['httpGet']['port']]}{probe['httpGet']['path']}")
        if "httpGet" in probe
        else listens(ports[probe["tcpSocket"]["port"]])
        for probe in probes
    )
