"""A release's Deployments, found by the chart's labels."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from kubernetes.client import ApiClient, AppsV1Api, Configuration, CoreV1Api
from kubernetes.config import ConfigException, load_incluster_config, load_kube_config

from voxlane.errors import InputError

from .config import LIVE
from .lease import REQUEST_SECONDS
from .settings import PREFIX, AutoscalerSettings

RELEASE = "app.kubernetes.io/instance"
STAGE = "app.kubernetes.io/component"
POOL = "voxlane/pool"
DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"


@dataclass(frozen=True)
class Deployment:
    name: str
    replicas: int
    ready: int


def connect(settings: AutoscalerSettings) -> ApiClient:
    configuration = Configuration()
    try:
        if settings.kubeconfig:
            load_kube_config(str(settings.kubeconfig), client_configuration=configuration)  # type: ignore[no-untyped-call]
        else:
            load_incluster_config(client_configuration=configuration)  # type: ignore[no-untyped-call]
    except ConfigException as error:
        raise InputError(f"the autoscaler needs to run in a Pod, or a usable {PREFIX}KUBECONFIG: {error}") from error
    configuration.retries = 0  # the next round is the retry
    return ApiClient(configuration)


class Deployments:
    def __init__(self, client: ApiClient, namespace: str, release: str) -> None:
        self._apps, self._core = AppsV1Api(client), CoreV1Api(client)
        self._where: dict[str, Any] = {"namespace": namespace, "_request_timeout": REQUEST_SECONDS}
        self._selector = f"app.kubernetes.io/name=voxlane,{RELEASE}={release}"

    def read(self) -> dict[tuple[str, str], Deployment]:
        """By pool and stage. The pool is "" for those that serve all."""
        found = {}
        for item in self._list(self._apps.list_namespaced_deployment, self._selector):
            name, labels = item["metadata"]["name"], item["metadata"]["labels"]
            deployment = Deployment(name, item["spec"]["replicas"], item["status"].get("readyReplicas", 0))
            found[labels.get(POOL, ""), labels.get(STAGE, "")] = deployment
        return found

    def scale(self, deployment: Deployment, replicas: int) -> None:
        self._apps.patch_namespaced_deployment_scale(
            deployment.name, body={"spec": {"replicas": replicas}}, **self._where
        )

    def spare_the_busy(self, pool: str, streams_by_host: Mapping[str, int]) -> None:
        """Have Kubernetes stop the live workers with the fewest streams first."""
        for pod in self._list(self._core.list_namespaced_pod, f"{self._selector},{STAGE}={LIVE},{POOL}={pool}"):
            cost = str(streams_by_host.get(pod["status"].get("podIP"), 0))
            if pod["metadata"].get("annotations", {}).get(DELETION_COST, "0") != cost:
                body = {"metadata": {"annotations": {DELETION_COST: cost}}}
                self._core.patch_namespaced_pod(pod["metadata"]["name"], body=body, **self._where)

    def _list(self, request: Callable[..., Any], selector: str) -> list[Any]:
        """As plain JSON: making the client's objects of a hundred Deployments would hold up dispatch."""
        return list(json.loads(request(label_selector=selector, _preload_content=False, **self._where).data)["items"])
