"""What `voxlane serve` holds on to under many streams, one long one, and a client that does not keep up.

python -m bench.live_soak [many] [long] [flood] [--streams 1000] [--hours 3]

It uses the tiny model, and sends audio as fast as it is taken, so no figure depends on the machine's speed.
"""

import argparse
import asyncio
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from tests.live.streams import WORDY, Outpouring, raw, stored, turns, usage
from tests.servers import Server, until
from tests.sounds import RATE, WENET_MODELS, mandarin, silence
from voxlane import Final

TELEPHONE = {"encoding": "mulaw", "sample_rate": 8000}
LANES = 4
LAP_SECONDS = 90  # of the long stream: a turn of speech, and silence


def megabytes(server):
    return psutil.Process(server.process.pid).memory_info().rss / 1e6


def holdings(server):
    process = psutil.Process(server.process.pid)
    return f"{megabytes(server):.0f} MB, {process.num_threads()} threads, {process.num_fds()} files"


def many(server, arguments):
    """Every other client drops its connection in the middle of an utterance. Each has hotwords of its own."""
    business, audio = server.business(live_lanes=LANES), raw(mandarin()[: 3 * RATE // 2], "mulaw", 8000)

    async def drop(hotwords):
        async with Outpouring(server.url, business.key, audio, **TELEPHONE, hotwords=hotwords) as client:
            await client.send_until_held(60, len(audio))
            return client.job_id

    def call(number):
        hotwords = ["货拉拉", f"第{number}号"]
        if number % 2:
            job_id = asyncio.run(drop(hotwords))
        else:
            list((stream := business.client.live(**TELEPHONE, hotwords=hotwords)).run([audio]))
            job_id = stream.job_id
        return business.client.job(job_id, wait=60)["state"] == "done"

    with ThreadPoolExecutor(LANES) as callers:
        list(callers.map(call, range(2 * LANES)))  # what the first streams load is the start
        before, start = holdings(server), megabytes(server)
        done = sum(callers.map(call, range(arguments.streams)))
    print(f"many: {done} of {arguments.streams} done, {usage(business)[0] - 2 * LANES} usage records")
    print(f"  from {before} to {holdings(server)}: {megabytes(server) / start - 1:+.1%} memory")
    streams = [business.client.live() for _ in range(LANES)]
    print(f"  all {len([list(stream.run([])) for stream in streams])} lanes could then be taken at once")


def long(server, arguments):
    business, laps = server.business(), round(arguments.hours * 3600 / LAP_SECONDS)
    lap = raw(np.r_[turns(1), silence(LAP_SECONDS)][: LAP_SECONDS * RATE], "mulaw", 8000)
    stream, starts, sizes = business.client.live(**TELEPHONE), [], []
    for event in stream.run([lap] * laps):
        if isinstance(event, Final):
            starts.append(event.segment.start - LAP_SECONDS * len(starts))
            sizes.append(megabytes(server))
    job, transcript = stored(business, stream.job_id)
    print(f"long: {job['duration']:.0f} s, {len(transcript.segments)} finals of {laps} turns")
    print(f"  their starts, from the start of each turn: {min(starts):.2f} to {max(starts):.2f} s")
    print(
        f"  {sizes[len(sizes) // 20]:.0f} MB early on, {sizes[-1]:.0f} at the end, {megabytes(server):.0f} once stored"
    )


def flood(server, _):
    business, packet = server.business(), raw(mandarin()[3000:-5000], "pcm16", 384000)

    async def pour():
        async with Outpouring(server.url, business.key, packet, sample_rate=384000, **WORDY) as client:
            before = megabytes(server)
            held = await client.send_until_held(10, 1 << 30)
            print(f"flood: with nothing read, {'held up' if held else 'NOT held up'} after {client.sent / 1e6:.0f} MB")
            print(f"  from {before:.0f} MB to {megabytes(server):.0f} MB")
            print(f"  then read to `{(await client.end_and_read())['type']}`")
            print(f"  {until(lambda: usage(business)[1]):.1f} s heard of {client.sent / 2 / 384000:.1f} s sent")

    asyncio.run(pour())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (many, long, flood)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--streams", type=int, default=1000)
    parser.add_argument("--hours", type=float, default=3)
    chosen = parser.parse_args()
    for name in chosen.parts or parts:
        with (
            tempfile.TemporaryDirectory() as scratch,
            Server(Path(scratch, "data"), WENET_MODELS / "tiny-mandarin") as on,
        ):
            parts[name](on, chosen)
            assert [line for line in on.log_lines() if line["level"] == "ERROR"] == []
