"""The chart against a real API server, and the autoscaler's use of it with no more rights than the chart gives."""

import re

import pytest
import yaml
from voxlane.services.scheduler.autoscaler.deployments import Deployments, connect
from voxlane.services.scheduler.autoscaler.lease import Lease
from voxlane.services.scheduler.autoscaler.settings import AutoscalerSettings

from tests.kubernetes.chart import CHART, EVALUATION, ROOT, given
from tests.servers import until
from tests.stack.kubernetes import Namespace

EVERYTHING = given(
    imageRegistry="registry.example.com:5000/speech",
    kafka={"security": "SASL_SSL", "username": "voxlane", "caSecret": "ca", "certificateSecret": "tls", "replicas": 3},
    triton={"gpu": True, "tolerations": [{"key": "gpu", "operator": "Exists"}]},
    podDefaults={"nodeSelector": {"team": "speech"}},
    ingress={"enabled": True, "host": "speech.example.com", "tlsSecret": "tls", "className": "traefik"},
    monitoring={"serviceMonitor": True, "alerts": True, "dashboard": True, "labels": {"release": "prometheus"}},
    networkPolicy={
        "gatewayFrom": [{"namespaceSelector": {}}],
        "serverEgress": [{"to": [{"ipBlock": {"cidr": "10.0.0.0/8"}}]}],
    },
)


@pytest.fixture(scope="module")
def production(plane):
    """The manual's example, with every option turned on."""
    for kind in ("ServiceMonitor", "PrometheusRule"):
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {
            "group": "monitoring.coreos.com",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        }
        name = f"{kind.lower()}s.monitoring.coreos.com"
        plane.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", metadata={"name": name}, spec=spec)
    space, example = Namespace(plane, "production"), plane.folder / "values.yaml"
    until(lambda: plane.api.get(space.path("prometheusrules")).is_success)
    example.write_text(
        re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/kubernetes.md").read_text("utf-8"))[1], "utf-8"
    )
    space.helm("install", "speech", CHART, "--values", example, *EVERYTHING)
    return space


@pytest.fixture(scope="module")
def evaluation(plane):
    space = Namespace(plane, "evaluation")
    space.helm("install", "speech", CHART, *EVALUATION)
    return space


@pytest.fixture
def client(production):
    kubeconfig = production.plane.write_kubeconfig("scheduler", production.token("speech-scheduler"))
    with connect(AutoscalerSettings(kubeconfig=kubeconfig)) as connected:
        yield connected


@pytest.mark.parametrize("profile", ["production", "evaluation"])
def test_every_object_passes_strict_validation_and_every_pod_is_admitted_as_restricted(request, profile):
    space = request.getfixturevalue(profile)
    manifests = space.helm("get", "manifest", "speech") + space.helm("get", "hooks", "speech")
    for document in filter(None, yaml.load_all(manifests, yaml.CSafeLoader)):
        version, kind, metadata = document["apiVersion"], document["kind"], document["metadata"]
        plural = re.sub("ys$", "ies", kind.lower() + "s").replace("sss", "sses")
        path = f"/{'apis' if '/' in version else 'api'}/{version}/namespaces/{space.name}/{plural}"
        if "template" in document.get("spec", ()) and "helm.sh/hook" not in metadata.get("annotations", ()):
            space.pods(metadata["labels"]["app.kubernetes.io/component"], metadata["labels"].get("voxlane/pool"))
        metadata["name"] += "-again"
        response = space.plane.api.post(path, json=document, params={"dryRun": "All", "fieldValidation": "Strict"})
        assert (response.status_code, response.headers.get("Warning")) == (201, None), response.text


def test_an_upgrade_keeps_the_secrets_and_runs_only_the_jobs_whose_work_changed(evaluation):
    def jobs():
        return {job["metadata"]["name"] for job in evaluation.list("jobs")}

    secrets, before = evaluation.get("secrets", "speech-evaluation")["data"], jobs()
    evaluation.helm("upgrade", "speech", CHART, *EVALUATION, *given(models=["en"]))
    assert evaluation.get("secrets", "speech-evaluation")["data"] == secrets
    assert [name.split("-")[1] for name in jobs() - before] == ["models"]
    evaluation.helm("rollback", "speech")
    assert (jobs(), evaluation.get("secrets", "speech-evaluation")["data"]) == (before, secrets)


@pytest.mark.parametrize(
    ("account", "verb", "resource", "name", "allowed"),
    [
        ("scheduler", "patch", "apps:deployments:scale", "speech-freight-vad", True),
        ("scheduler", "patch", "apps:deployments:scale", "speech-gateway", False),
        ("scheduler", "patch", "apps:deployments:", "speech-freight-vad", False),
        ("scheduler", "update", "coordination.k8s.io:leases:", "another", False),
        ("scheduler", "get", ":secrets:", "voxlane", False),
        ("scheduler", "create", ":pods:", "", False),
        ("services", "list", "apps:deployments:", "", False),
    ],
)
def test_the_service_accounts_have_only_the_rights_they_need(production, account, verb, resource, name, allowed):
    asked = dict(zip(("group", "resource", "subresource"), resource.split(":"), strict=True))
    asked |= {"namespace": production.name, "verb": verb, "name": name}
    spec = {"user": f"system:serviceaccount:{production.name}:speech-{account}", "resourceAttributes": asked}
    review = production.plane.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", spec=spec)
    assert review["status"]["allowed"] == allowed


def test_the_lease_has_one_holder_who_knows_when_it_has_lapsed(client):
    now = 0
    first, second = (Lease(client, "production", "speech-autoscaler", name, 30, lambda: now) for name in "ab")
    assert (first.claim(), second.claim()) == (True, False)
    now = 29
    assert (first.claim(), second.claim()) == (True, False)
    now = 58
    assert (first.held, second.claim()) == (True, False)
    now = 59
    assert (first.held, second.claim(), first.claim()) == (False, True, False)
    second.release()
    assert (second.held, first.claim()) == (False, True)


def test_the_live_worker_with_streams_is_the_one_that_stays(production, client):
    deployments = Deployments(client, "production", "speech")
    live = deployments.read()["shared", "live"]
    deployments.scale(live, 4)
    pods = sorted(production.pods("live", "shared", 4), key=lambda pod: pod["metadata"]["creationTimestamp"])
    for number, pod in enumerate(pods, 1):
        production.set_ready(pod, f"127.0.0.{number}").raise_for_status()
    until(lambda: deployments.read()["shared", "live"].ready == 4, pause=0.1)
    deployments.spare_the_busy("shared", {"127.0.0.3": 1, "127.0.0.4": 5})
    deployments.scale(live, 1)
    until(lambda: len(production.list("pods", "live", "shared")) == 1, pause=0.1)
    assert production.list("pods", "live", "shared")[0]["status"]["podIP"] == "127.0.0.4"
