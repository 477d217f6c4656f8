"""A real Kubernetes control plane, and Helm. It has no node: Pods are admitted, and then stay Pending."""

import json
import os
import ssl
import subprocess
from contextlib import suppress

import httpx2

from tests.servers import free_port, until
from tests.stack.processes import Process, listens
from tests.stack.programs import conda_program, run

ADMIN_TOKEN = "only-for-tests"
GROUPS = {
    "apis/apps/v1": ("deployments", "statefulsets"),
    "apis/batch/v1": ("jobs",),
    "apis/coordination.k8s.io/v1": ("leases",),
    "apis/monitoring.coreos.com/v1": ("prometheusrules",),
}
CONTROLLERS = "deployment,replicaset,statefulset,job,serviceaccount,garbagecollector"


def helm_command(*arguments):
    return [str(conda_program("helm", "kubernetes-helm")), *map(str, arguments)]


class ControlPlane:
    def __init__(self, folder):
        self.folder, self.port, self.processes = folder, free_port(), {}
        self.url, self.certificate = f"https://127.0.0.1:{self.port}", folder / "certificate.pem"
        key = folder / "key.pem"
        subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
        run(
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-keyout",
            key,
            "-out",
            self.certificate,
            *subject,
        )
        (folder / "tokens.csv").write_text(f"{ADMIN_TOKEN},admin,admin,system:masters\n")
        self.api, self.kubeconfig = self.session(ADMIN_TOKEN), self.write_kubeconfig("admin", ADMIN_TOKEN)
        port, peers = free_port(), f"http://127.0.0.1:{free_port()}"
        etcd = f"http://127.0.0.1:{port}"
        store = {
            "data-dir": folder / "etcd",
            "listen-client-urls": etcd,
            "advertise-client-urls": etcd,
            "listen-peer-urls": peers,
            "initial-advertise-peer-urls": peers,
            "initial-cluster": f"default={peers}",
            "unsafe-no-fsync": "true",
        }
        server = {
            "etcd-servers": etcd,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "secure-port": self.port,
            "tls-cert-file": self.certificate,
            "tls-private-key-file": key,
            "token-auth-file": folder / "tokens.csv",
            "authorization-mode": "RBAC",
            "service-cluster-ip-range": "10.96.0.0/24",
            "service-account-issuer": self.url,
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
        }
        controllers = {
            "kubeconfig": self.kubeconfig,
            "secure-port": 0,
            "leader-elect": "false",
            "controllers": CONTROLLERS,
            "kube-api-qps": 200,
            "flex-volume-plugin-dir": folder / "plugins",
        }
        self._add("etcd", "etcd", store, lambda: listens(port))
        self._add("kube-apiserver", "kubernetes-server", server, self._is_ready)
        self._add("kube-controller-manager", "kubernetes-server", controllers, lambda: True)

    def _add(self, name, package, options, is_ready):
        command = [conda_program(name, package), *(f"--{option}={value}" for option, value in options.items())]
        self.processes[name] = Process(command, self.folder / f"{name}.log", is_ready)

    def _is_ready(self):
        with suppress(httpx2.TransportError):
            return self.api.get("/readyz").is_success

    def __enter__(self):
        try:
            for process in self.processes.values():
                process.start().wait_until_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.api.close()
        for process in self.processes.values():
            process.kill()

    def session(self, token):
        trust, headers = ssl.create_default_context(cafile=self.certificate), {"Authorization": f"Bearer {token}"}
        return httpx2.Client(base_url=self.url, headers=headers, verify=trust, timeout=60, trust_env=False)

    def write_kubeconfig(self, name, token):
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [
                {"name": "test", "cluster": {"server": self.url, "certificate-authority": str(self.certificate)}}
            ],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": name}}],
        }
        (path := self.folder / f"{name}.kubeconfig").touch(0o600)
        path.write_text(json.dumps(config))
        return path

    def create(self, path, **body):
        response = self.api.post(path, json=body)
        assert response.is_success, response.text
        return response.json()


class Namespace:
    """A new one, which admits only Pods of the restricted security level."""

    def __init__(self, plane, name):
        self.plane, self.name = plane, name
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        plane.create("/api/v1/namespaces", metadata={"name": name, "labels": labels})

    def path(self, kind, name=""):
        group = next((group for group, kinds in GROUPS.items() if kind in kinds), "api/v1")
        return f"/{group}/namespaces/{self.name}/{kind}/{name}".rstrip("/")

    def get(self, kind, name="", **query):
        return self.plane.api.get(self.path(kind, name), params=query).raise_for_status().json()

    def list(self, kind, component=None, pool=None):
        labels = {"app.kubernetes.io/component": component, "voxlane/pool": pool}
        return self.get(kind, labelSelector=",".join(f"{key}={value}" for key, value in labels.items() if value))[
            "items"
        ]

    def patch(self, kind, name, body):
        headers = {"Content-Type": "application/merge-patch+json"}
        return self.plane.api.patch(self.path(kind, name), json=body, headers=headers)

    def replicas(self):
        return {item["metadata"]["name"]: item["spec"]["replicas"] for item in self.list("deployments")}

    def pods(self, component, pool=None, count=1):
        return until(lambda: pods if len(pods := self.list("pods", component, pool)) >= count else None, pause=0.1)

    def set_ready(self, pod, address="127.0.0.1"):
        status = {"phase": "Running", "podIP": address, "conditions": [{"type": "Ready", "status": "True"}]}
        return self.patch("pods", f"{pod['metadata']['name']}/status", {"status": status})

    def token(self, account):
        return self.plane.create(self.path("serviceaccounts", f"{account}/token"), spec={})["status"]["token"]

    def start_helm(self, *arguments):
        command = helm_command(*arguments, "--kubeconfig", self.plane.kubeconfig, "--namespace", self.name)
        homes = {f"HELM_{kind}_HOME": str(self.plane.folder / "helm") for kind in ("CACHE", "CONFIG", "DATA")}
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HELM_")} | homes
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def helm(self, *arguments):
        with self.start_helm(*arguments) as helm:
            output = helm.communicate()[0]
        assert helm.returncode == 0, output
        return output
