"""What can be checked with no cluster: values, the policy that they become, alerts, and the compose file."""

import json
import re
import shutil
import subprocess

import pytest
import yaml
from voxlane.services.scheduler.autoscaler.config import REPLICAS, Live, Policy, Pool
from voxlane.services.scheduler.autoscaler.settings import read_autoscaler_settings

from tests.kubernetes.chart import CHART, ROOT, SERVERS, given, rendered, template
from tests.stack.programs import conda_program, installed, run
from voxlane import InputError
from voxlane.cli import main


def policy_of(**values):
    pod = rendered(*given(**SERVERS | values))["Deployment", "speech-scheduler"]["spec"]["template"]["spec"]
    [text] = [variable["value"] for variable in pod["containers"][0]["env"] if variable["name"].endswith("_POLICY")]
    return Policy.model_validate_json(text)


def test_the_charts_defaults_are_the_simulators():
    assert policy_of() == Policy(pools={"shared": Pool(live=Live(lanes=16))}, replicas=REPLICAS)


def test_a_business_overrides_the_defaults_even_with_zero():
    peak = {"start": "17:30", "end": "20:00", "audioHoursPerHour": 2_000_000}
    own = {"minReplicas": 0, "timeZone": "Asia/Shanghai", "peaks": [peak], "live": {"spare": 0}}
    autoscaler = {"budgetCores": 900, "headroom": 0, "costs": {"triton": 40}}
    businesses = {"a": own, "b": {}, "c": {"dedicated": False}}
    policy = policy_of(businesses=businesses, poolDefaults={"minReplicas": 2}, autoscaler=autoscaler, models=["en"])
    assert {name: pool.min_replicas for name, pool in policy.pools.items()} == {"a": 0, "b": 2, "shared": 2}
    assert (policy.pools["a"].live, policy.pools["b"].live) == (Live(spare=0, lanes=4), None)
    assert policy.pools["a"].scheduled_rate(10 * 3600) == 2_000_000
    assert (policy.budget_cores, policy.headroom, policy.costs.triton) == (900, 0, 40)


def test_without_the_autoscaler_replicas_are_fixed_and_no_pod_has_a_token():
    objects = rendered(*given(**SERVERS, autoscaler={"enabled": False}, sharedPool={"minReplicas": 3}))
    deployments = {name: found["spec"] for (kind, name), found in objects.items() if kind == "Deployment"}
    assert (deployments["speech-shared-vad"]["replicas"], deployments["speech-triton"]["replicas"]) == (3, 1)
    assert not any(spec["template"]["spec"]["automountServiceAccountToken"] for spec in deployments.values())
    assert not {"Role", "Lease"} & {kind for kind, _ in objects}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"kafka": {}}, "set kafka.servers"),
        ({"kafka": {"servers": ["kafka:9092"], "security": "SASL_SSL"}}, "SASL needs kafka.username"),
        ({"businesses": {"shared": {}}}, "shared"),
        ({"businesses": {"Freight_1": {}}}, "Freight_1"),
        ({"businesses": {"a": {"targetWait": 5}}}, "targetWait"),
        ({"businesses": {"a": {"dedicated": False, "weight": 5}}}, "weight"),
        ({"businesses": {"a": {}, "b": {"name": "a"}}}, "two entries of businesses are named a"),
        ({"businesses": {"a": {"peaks": [{"start": "25:00", "end": "03:00", "audioHoursPerHour": 1}]}}}, "25:00"),
        ({"vad": {"replicas": 3}}, "replicas"),
        ({"live": {"minReplicas": 0}}, "minReplicas"),
    ],
)
def test_bad_values_are_refused_by_name(values, message):
    result = template(*given(**SERVERS | values))
    assert (result.returncode, message in result.stderr) == (1, True), result.stderr


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ('{"pools": {"a": {"time_zone": "Asia/Peking"}}}', "POLICY.pools.a.time_zone: invalid timezone"),
        ('{"replicas": {}}', "POLICY.replicas"),
        ('{"interval_seconds": 20}', "at least twice"),
        ("{", "is not JSON"),
    ],
)
def test_a_bad_policy_is_refused_by_name(monkeypatch, policy, message):
    monkeypatch.setenv("VOXLANE_AUTOSCALER_POLICY", policy)
    with pytest.raises(InputError, match=message):
        read_autoscaler_settings()


def unpack_prometheus(folder):
    """Debian's package, since conda-forge's has no promtool. Nothing is installed on the machine."""
    (folder / "lists/partial").mkdir(parents=True)
    apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={folder / 'lists'}", "-o", f"Dir::Cache={folder}"]
    run(*apt, "update")
    run(*apt, "download", "prometheus", cwd=folder)
    run("dpkg-deb", "--extract", *folder.glob("*.deb"), folder)


@pytest.fixture(scope="module")
def promtool():
    program = shutil.which("promtool") or installed("debian-prometheus", unpack_prometheus) / "usr/bin/promtool"

    def check(*arguments):
        result = subprocess.run([program, *arguments], capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stdout + result.stderr

    return check


def test_the_rendered_alerts_and_the_dashboards_queries_pass_promtool(promtool, tmp_path):
    objects = rendered("--namespace=calls", *given(**SERVERS, monitoring={"alerts": True, "dashboard": True}))
    [dashboard] = objects["ConfigMap", "speech-dashboard"]["data"].values()
    panels = [
        {"record": f"p{n}", "expr": p["targets"][0]["expr"]} for n, p in enumerate(json.loads(dashboard)["panels"])
    ]
    groups = [*objects["PrometheusRule", "speech-alerts"]["spec"]["groups"], {"name": "panels", "rules": panels}]
    assert all("job='speech-metrics',namespace='calls'" in rule["expr"] for g in groups for rule in g["rules"])
    (tmp_path / "rules.yaml").write_text(yaml.dump({"groups": groups}))
    promtool("check", "rules", tmp_path / "rules.yaml")


def test_each_alert_fires_on_its_fault_is_quiet_in_health_and_is_explained(promtool):
    cases = ROOT / "tests/kubernetes/alerts.yaml"
    promtool("test", "rules", cases)
    for name in re.findall(r"alert: (\w+)", (CHART / "files/alerts.yaml").read_text()):
        assert name in cases.read_text()
        assert f"`{name}`" in (ROOT / "docs/operations.md").read_text("utf-8")


def test_the_compose_file_is_valid_and_runs_every_service():
    command = [conda_program("docker-compose", "docker-compose"), "--file", ROOT / "compose.yaml", "config"]
    services = yaml.safe_load(subprocess.run(command, capture_output=True, check=True).stdout)["services"]
    cli = main.commands["run"]
    commands = [service["command"][1:] for service in services.values() if service.get("command", [""])[0] == "run"]
    assert {cli.make_context("run", words).params["service"] for words in commands} == set(cli.params[0].type.choices)
    assert [port["host_ip"] for service in services.values() for port in service.get("ports", ())] == ["127.0.0.1"]
