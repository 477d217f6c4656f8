"""The simulated day on several seeds: `python bench/autoscaling.py [--seeds 1 2 3] [--tune]`.

Nothing is timed. `--tune` tries settings of the policy and of the queue-length autoscaler. Their defaults were chosen
on seeds 100 and 101, so report other seeds.
"""

import argparse

import numpy as np
from voxlane.services.scheduler.autoscaler.config import Costs, Policy
from voxlane.services.scheduler.autoscaler.simulation import scalers
from voxlane.services.scheduler.autoscaler.simulation.comparison import ORACLE, OURS, PEAK, compare, with_pools
from voxlane.services.scheduler.autoscaler.simulation.day import Scenario, make_day
from voxlane.services.scheduler.autoscaler.simulation.playback import play

PARTITIONS = 64  # the day's largest business needs more than the default
# From `bench.cluster_load cost`.
CPUS = {"Zen 5": Costs(), "Zen 3": Costs(vad=7.9, acoustic=3, triton=175, decoder=2.4, punct=1.1)}


def report(seeds, cpu):
    runs = [compare(Scenario(seed=seed), Policy(costs=CPUS[cpu], partitions=PARTITIONS)) for seed in seeds]
    print(f"\n{cpu}, seeds {seeds}: mean (least to most)")
    for name in runs[0].outcomes:
        print(name)
        show("  jobs in time, %", [100 * run.outcomes[name].on_time for run in runs], ".2f")
        show("  mean wait, s", [run.outcomes[name].mean_wait for run in runs], ".1f")
        for unit in ("core_hours", "pod_hours"):
            hours = {n: np.array([getattr(run.outcomes[n], unit) for run in runs]) for n in (name, ORACLE, PEAK)}
            show(f"  {unit}", hours[name], ",.0f")
            show("    of the oracle's", hours[name] / hours[ORACLE], ".3f")
            show("    of the peak's", hours[name] / hours[PEAK], ".3f")
        show("  changes", [run.outcomes[name].changes for run in runs], ",.0f")
    show("the work alone, core_hours", [run.work_core_hours for run in runs], ",.0f")


def show(label, values, style):
    print(f"{label:28}{np.mean(values):{style}} ({min(values):{style}} to {max(values):{style}})")


def tune(seeds):
    days = [make_day(Scenario(seed=seed)) for seed in seeds]

    def attempt(label, make, **settings):
        policy, outcomes = Policy(partitions=PARTITIONS, **settings), []
        for day in days:
            pooled = with_pools(policy, day)
            outcomes.append(play(day, pooled, make(day, pooled), policy.costs, policy.start_seconds))
        on_time, hours = min(o.on_time for o in outcomes), np.mean([o.core_hours for o in outcomes])
        print(f"{label:32}{on_time:8.2%} in time at worst {hours:9,.0f} core-hours", flush=True)

    for headroom in (0, 0.03, 0.05, 0.08):
        attempt(f"{OURS}, headroom {headroom}", scalers.voxlane, headroom=headroom)
    for part in (0.2, 0.35, 0.5, 0.65, 0.8, 1):
        attempt(f"queue length, {part} of the wait", lambda d, p, x=part: scalers.queue_length(d, p, p.costs, x))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+")
    parser.add_argument("--tune", action="store_true")
    arguments = parser.parse_args()
    if arguments.tune:
        tune(arguments.seeds or [100, 101])
    else:
        for cpu in CPUS:
            report(arguments.seeds or [1, 2, 3, 4, 5], cpu)
