"""A comparison as a picture: load, replicas and waiting time over the day."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from .comparison import ORACLE, OURS, PEAK, QUEUE, Comparison
from .day import STEP_SECONDS, Array

COLOURS = {QUEUE: "#e69f00", PEAK: "#999999", ORACLE: "#222222", OURS: "#0072b2"}
POINT_STEPS = 12


def plot(run: Comparison, path: Path) -> None:
    def points(values: Array) -> Array:
        return values.reshape(-1, POINT_STEPS)

    figure = Figure(figsize=(10, 9), layout="constrained")
    load, pods, cores, waits = figure.subplots(4, sharex=True)
    hours = points(np.arange(run.day.audio.shape[1]) * STEP_SECONDS / 3600).mean(axis=1)
    load.fill_between(hours, points(run.day.audio.sum(axis=0)).mean(axis=1) / STEP_SECONDS, color="#b8c4cc", lw=0)
    replicas = run.outcomes[OURS].replicas
    shades = ["#d0e3f0", "#9cc4df", "#5fa2cc", "#2b7fb5", "#0b4f7c"]
    pods.stackplot(hours, [points(n).mean(axis=1) for n in replicas.values()], labels=list(replicas), colors=shades)
    targets = np.array(run.day.target_waits)[:, None]
    for name, colour in COLOURS.items():
        outcome, style = run.outcomes[name], {"color": colour, "lw": 1.6 if name == OURS else 0.9}
        cores.plot(hours, points(outcome.cores).mean(axis=1), label=name, **style)
        if name in (OURS, QUEUE):
            worst = np.where(run.day.jobs > 0, outcome.waits / targets, 0).max(axis=0)
            waits.plot(hours, points(worst).max(axis=1), label=f"{name}: {outcome.on_time:.2%} in time", **style)
    waits.axhline(1, color="#222222", lw=0.8, ls="--")
    titles = ("Audio arriving, times real time", "voxlane's Pods", "Cores", "The longest wait, as a part of its target")
    for axes, title in zip((load, pods, cores, waits), titles, strict=True):
        axes.set_title(title, loc="left")
        axes.set_ylim(0, axes.get_ylim()[1] * 1.15)
        axes.spines[["top", "right"]].set_visible(False)
        axes.yaxis.set_major_formatter(PercentFormatter(1) if axes is waits else StrMethodFormatter("{x:,g}"))
        if axes is not load:
            axes.legend(loc="upper left", ncols=5, frameon=False)
    waits.set(xlim=(0, 24), xticks=range(0, 25, 2), xlabel="Hour of the day")
    figure.savefig(path, dpi=100)
