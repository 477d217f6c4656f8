"""The graphs that read encoder states: the CTC head and the attention decoders."""

import math

import numpy as np

from voxlane.acoustic.conformer import Conformer
from voxlane.acoustic.graph.layers import BatchLayers, Layers, Linear, Norm, sinusoids

# One more than the units in any hypothesis: CTC gives at most one a frame, and a frame lasts at least 40 ms.
MAX_POSITIONS = 1024


def build_ctc(model: Conformer, layers: Layers) -> None:
    """`states` [T, width] to `log_probs` [T, units]."""
    graph, head = layers.graph, Linear.read(model.weights, "ctc")
    states = graph.cast(graph.input("states", np.float32, ["T", head.weight.shape[1]]), layers.dtype)
    logits = graph.cast(layers.linear(states, head), np.float32)
    graph.output("log_probs", graph.op("LogSoftmax", logits, axis=1), np.float32, ["T", len(head.bias)])
    graph.save()


def build_decoder(model: Conformer, layers: Layers, side: str) -> None:
    """Scores a tree of hypotheses, so that a prefix that the N best share is computed once.

    A node has a unit (`units`), a depth (`positions`) and ancestors (`mask`: 0 for them and itself, very negative
    for the rest). `scores[i]` is the log-probability of the unit after a node: `picks[i]` is (node, unit).
    In a batch, `lengths` [batch, 1] says how many of each item's `states` are not padding.
    """
    graph, op, weights, heads = layers.graph, layers.graph.op, model.weights, model.decoder_heads
    embedding = weights[f"{side}.embedding.weight"]
    width = embedding.shape[1]
    batch = ["batch"] * layers.batch_axes
    states = graph.cast(graph.input("states", np.float32, [*batch, "T", width]), layers.dtype)
    units = graph.input("units", np.int64, [*batch, "nodes"])
    positions = graph.input("positions", np.int64, [*batch, "nodes"])
    mask = graph.cast(graph.input("mask", np.float32, [*batch, "nodes", "nodes"]), layers.dtype)
    picks = graph.input("picks", np.int64, [*batch, "picks", 2])
    states_mask = None
    if isinstance(layers, BatchLayers):
        mask = op("Unsqueeze", mask, [1])  # the same for every head
        states_mask = layers.key_mask(layers.inside(states, graph.input("lengths", np.int64, [*batch, 1])))

    def linear(name: str) -> Linear:
        layer = Linear.read(weights, f"{side}.{name}")
        return layer.scaled((width // heads) ** -0.5) if name.endswith(".q") else layer

    def norm_linear(x: str, norm: str, *names: str) -> str:
        return layers.norm_linear(x, Norm.read(weights, f"{side}.{norm}"), Linear.stack(*map(linear, names)))

    x = op(
        "Add",
        op("Gather", layers.floats(embedding * math.sqrt(width)), units),
        op("Gather", layers.floats(sinusoids(np.arange(MAX_POSITIONS), width)), positions),
    )
    for index in range(weights.count(f"{side}.block")):
        own, cross, forward = (f"block.{index}.{part}" for part in ("self", "cross", "ff"))
        projected = norm_linear(x, f"{own}.norm", f"{own}.q", f"{own}.k", f"{own}.v")
        query, key, value = layers.split_heads(projected, 3, heads)
        x = op("Add", x, layers.linear(layers.attend(query, key, value, mask), linear(f"{own}.out")))

        (query,) = layers.split_heads(norm_linear(x, f"{cross}.norm", f"{cross}.q"), 1, heads)
        memory = layers.linear(states, Linear.stack(linear(f"{cross}.k"), linear(f"{cross}.v")))
        key, value = layers.split_heads(memory, 2, heads)
        x = op("Add", x, layers.linear(layers.attend(query, key, value, states_mask), linear(f"{cross}.out")))

        hidden = norm_linear(x, f"{forward}.norm", f"{forward}.up")
        x = op("Add", x, layers.relu_linear(hidden, linear(f"{forward}.down")))
    log_probs = op("LogSoftmax", graph.cast(norm_linear(x, "final_norm", "out"), np.float32), axis=-1)
    scores = op("GatherND", log_probs, picks, batch_dims=layers.batch_axes)
    graph.output("scores", scores, np.float32, [*batch, "picks"])
    graph.save()
