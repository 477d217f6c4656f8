from dataclasses import replace

import numpy as np
import pytest
from voxlane.services.scheduler.autoscaler.budget import Plan
from voxlane.services.scheduler.autoscaler.config import STAGES, Costs, Policy
from voxlane.services.scheduler.autoscaler.simulation import scalers
from voxlane.services.scheduler.autoscaler.simulation.comparison import with_pools
from voxlane.services.scheduler.autoscaler.simulation.day import Day, Scenario, make_day
from voxlane.services.scheduler.autoscaler.simulation.playback import play


def test_the_design_day_is_served_in_time_near_the_oracles_cost(run_cli, tmp_path):
    result = run_cli("simulate", "--seed", 1, "--price", 2, "--plot", tmp_path / "day.png")
    cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in result.stdout.splitlines() if "|" in line]
    ours, oracle = (dict(zip(cells[0], row, strict=True)) for row in cells if row[0] in ("voxlane", "oracle"))
    assert float(ours["Jobs in time"].rstrip("%")) >= 99
    assert oracle["Jobs in time"] == "100.00%"
    assert 1 < float(ours["Of the oracle's"]) <= 1.2
    assert float(ours["Of the peak's"]) <= 0.5
    words = result.stdout.splitlines()[-1].split()
    assert float(words[7]) == pytest.approx(2 * float(words[4]), abs=0.11)
    assert (tmp_path / "day.png").read_bytes().startswith(b"\x89PNG")


def test_the_day_has_the_load_that_was_asked_for():
    day = make_day(Scenario(burst=0))
    assert day.audio.sum() / 3600 == pytest.approx(300_000, rel=0.005)
    planned = day.planned.sum(axis=0)
    assert planned.max() / planned.mean() == pytest.approx(3)
    assert make_day(Scenario()).audio.sum() / 3600 == pytest.approx(306_250, rel=0.005)


def test_a_job_waits_for_its_pods_to_start_and_they_are_paid_for_meanwhile():
    jobs = np.zeros((1, 36))
    jobs[0, 0] = 1
    day = Day([60], jobs, np.array([100.0]), jobs, 120 * jobs, jobs)
    policy = with_pools(Policy(), day)
    outcome = play(day, policy, lambda view: Plan({"business-1": dict.fromkeys(STAGES, 1)}, 1), policy.costs, 90)
    assert (outcome.mean_wait, outcome.on_time, outcome.pod_hours) == (90, 0, 0.5)


@pytest.mark.parametrize("error", [0.4, 2.5])
def test_costs_that_were_configured_wrongly_are_corrected_by_measuring(error):
    whole = make_day(Scenario(audio_hours=40_000, businesses=3, job_seconds=300, burst=0, seed=2))
    day = replace(whole, jobs=whole.jobs[:, :4320], audio=whole.audio[:, :4320])
    wrong = with_pools(Policy(costs=Costs(**{stage: cost * error for stage, cost in Costs()})), day)
    misled, told = (play(day, p, scalers.voxlane(day, p), Costs(), 90) for p in (wrong, with_pools(Policy(), day)))
    assert misled.on_time >= 0.99
    assert misled.core_hours == pytest.approx(told.core_hours, rel=0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--businesses", "0"], "--businesses: Input should be greater"),
        (["--cost", "gpu=3"], "--cost gpu: Extra inputs"),
        (["--cost", "vad"], "--cost vad: Input should be a valid number"),
        (["--audio-hours", "nan"], "--audio-hours: Input should be a finite number"),
        (["--plot", "day.txt"], "name a .png"),
    ],
)
def test_bad_options_are_named(run_cli, arguments, message):
    result = run_cli("simulate", *arguments)
    assert (result.exit_code, message in result.stderr) == (1, True), result.stderr
