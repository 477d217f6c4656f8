"""From samples to encoder states and unit scores: features, importers, the Conformer graph and its runtime."""

import os

# ONNX Runtime's wheels report their use to Microsoft, unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
