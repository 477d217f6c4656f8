"""What the repository and the client agree to call things."""

# The graphs that Triton runs. The CTC head runs beside the search.
GRAPHS = ("encoder", "left", "right")


def model_name(graph: str, version: str) -> str:
    return f"voxlane-{graph}-{version}"
