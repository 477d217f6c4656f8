"""The chart, and values for it."""

import json
import subprocess
from pathlib import Path

import yaml

from tests.stack.kubernetes import helm_command

ROOT = Path(__file__).parents[2]
CHART = ROOT / "helm/voxlane"
EVALUATION = ["--values", CHART / "values-evaluation.yaml"]
SERVERS = {"kafka": {"servers": ["kafka:9092"]}, "s3": {"bucket": "speech"}}


def given(**values):
    return ["--set-json", json.dumps(values)]


def template(*arguments):
    command = helm_command("template", "speech", CHART, "--kube-version=1.30.0", *arguments)
    return subprocess.run(command, capture_output=True, text=True, check=False)


def rendered(*arguments):
    """By kind and name."""
    result = template(*arguments)
    assert result.returncode == 0, result.stderr
    documents = filter(None, yaml.load_all(result.stdout, yaml.CSafeLoader))
    return {(document["kind"], document["metadata"]["name"]): document for document in documents}
