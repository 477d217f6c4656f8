"""What the autoscaler reads from the ledger, in both its forms."""

from voxlane.services.common.ledger import attempts, jobs, load, parts, queues

from tests.services.test_scheduler import url, world  # noqa: F401

# ruff: noqa: F811


def look(world, business, since):
    return world.do(lambda tx: load.of_business(tx, business, since, load.cursor(tx)))


def test_a_business_load_counts_its_own_work_once(world):
    world.submit(business := world.business("a", lanes=2, ceiling=2))
    start = world.do(load.cursor)
    world.now += 100
    for _ in range(4):
        world.do(jobs.add, business, {"id": jobs.new_id()})
    world.do(jobs.insert_job, business, "running", id=jobs.new_id(), live=True)
    world.business("b", waiting=3, lanes=0)
    done, read = (job for job in world.dispatch() if not job.live)
    world.do(parts.seal, read, 1, 600, [])
    world.do(parts.spend, done, vad=2, acoustic=7)
    assert round(look(world, business, start).oldest_seconds) == 100
    world.do(lambda tx: attempts.succeed(tx, jobs.find(tx, done.id), "key"))

    seen = look(world, business, start)
    assert (seen.unread_jobs, seen.read_jobs, seen.read_seconds, seen.arrived_jobs) == (3, 1, 600, 4)
    assert (seen.done_jobs, seen.done_seconds, round(seen.oldest_seconds)) == (1, 1, 0)
    assert seen.stage_seconds == {"vad": 2, "acoustic": 7, "decoder": 0, "punct": 0}
    again = look(world, business, world.do(load.cursor))
    assert (again.arrived_jobs, again.done_jobs, again.unread_jobs) == (0, 0, 3)


def test_a_paused_backlog_is_no_load(world):
    start = world.do(load.cursor)
    business = world.business("a", waiting=3, lanes=1)
    world.dispatch()
    world.do(queues.pause, business.id, None)
    world.submit(business)
    seen = look(world, business, start)
    assert (seen.unread_jobs, seen.read_jobs, seen.arrived_jobs, seen.oldest_seconds) == (0, 0, 0, 0)


def test_history_is_weighted_by_time_and_kept_for_eight_days(world):
    start = world.now
    for pool, seconds, audio, vad in (("a", 60, 600, 1), ("b", 60, 0, 0), ("a", 20, 1000, 2)):
        world.do(load.record, pool, seconds, audio, {"vad": vad})
    assert world.do(load.arrival_rates, start, world.now, ["a", "b", "c"]) == {"a": 20, "b": 0}
    assert [replicas for _, replicas in world.do(load.replica_history, "a", start)] == [{"vad": 1}, {"vad": 2}]
    world.now += 9 * 86400
    world.do(load.record, "a", 60, 0, {})
    assert len(world.do(load.replica_history, "a", 0)) == 1
