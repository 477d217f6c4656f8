"""What the repository and the client agree to call things."""

# The graphs that Triton runs, and the output of each. The CTC head runs beside the search.
GRAPHS = {"encoder": "states", "left": "scores", "right": "scores"}


def model_name(graph: str, version: str) -> str:
    return f"voxlane-{graph}-{version}"
