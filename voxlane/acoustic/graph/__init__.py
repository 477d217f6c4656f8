"""The Conformer as ONNX graphs, built straight from its weights."""
