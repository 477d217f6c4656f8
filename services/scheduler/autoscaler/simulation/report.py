"""A comparison as Markdown tables."""

from collections.abc import Sequence

import numpy as np

from ..capacity import replica_rates
from ..config import STAGES, TRITON
from .comparison import ORACLE, OURS, PEAK, Comparison


def scalers_table(run: Comparison) -> str:
    oracle, peak = run.outcomes[ORACLE], run.outcomes[PEAK]
    rows = [
        (
            name,
            f"{outcome.on_time:.2%}",
            f"{outcome.mean_wait:,.0f} s",
            f"{outcome.core_hours:,.0f}",
            f"{outcome.core_hours / max(oracle.core_hours, 1e-9):.2f}",
            f"{outcome.core_hours / peak.core_hours:.2f}",
            f"{outcome.pod_hours:,.0f}",
            f"{outcome.changes:,}",
        )
        for name, outcome in run.outcomes.items()
    ]
    head = (
        "Scaler",
        "Jobs in time",
        "Mean wait",
        "Core-hours",
        "Of the oracle's",
        "Of the peak's",
        "Pod-hours",
        "Changes",
    )
    return (
        _table(head, rows)
        + f"\n{run.audio_hours:,.0f} audio hours, which are {run.work_core_hours:,.0f} core-hours of work.\n"
    )


def sizing_table(run: Comparison, core_hour_price: float | None) -> str:
    policy, outcome = run.policy, run.outcomes[OURS]
    carried, rows = replica_rates(policy, policy.costs.by_stage()), []
    for stage in (*STAGES, TRITON):
        replicas, cores = outcome.replicas[stage], policy.replicas[stage].cores
        facts = (getattr(policy.costs, stage), cores, round(carried[stage]), round(replicas.mean()), replicas.max())
        rows.append((stage, *(f"{fact:,g}" for fact in facts), f"{replicas.max() * cores:,.0f}"))
    total = sum(cost for _, cost in policy.costs)
    pods = np.sum(list(outcome.replicas.values()), axis=0)
    rows.append(("all", f"{total:,g}", "", "", *(f"{n:,.0f}" for n in (pods.mean(), pods.max(), outcome.cores.max()))))
    head = (
        "Stage",
        "Core-seconds an audio hour",
        "Cores a Pod",
        "Times real time a Pod",
        "Mean Pods",
        "Most Pods",
        "Most cores",
    )
    core_hours = 1000 * outcome.core_hours / max(run.audio_hours, 1e-9)
    price = (
        ""
        if core_hour_price is None
        else f", or {core_hours * core_hour_price:,.2f} at {core_hour_price:g} a core-hour"
    )
    return _table(head, rows) + f"\n1,000 audio hours take {core_hours:,.1f} core-hours{price}.\n"


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(head, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in (head, rule, *rows))
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
