"""Streams of unbroken speech, paced in real time, through `voxlane serve` on one core. Linux only; needs torch.

python -m bench.live_capacity [--streams 10 12] [--seconds 60] [--folder DIR]

The model has WenetSpeech's size and random weights. Its CTC head is set so that it writes at a speaker's pace and is in
doubt about as often as a real model, which gives the search and the rescoring their usual work.
"""

import argparse
import asyncio
import json
import os
import random
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import psutil
from websockets.asyncio.client import connect

from bench.chunks import wenetspeech_size_model
from tests.live.streams import raw
from tests.servers import Server, until
from tests.sounds import encode, mandarin
from voxlane.acoustic.model import AcousticModel
from voxlane.search.hypothesis import best_path

RATE, PACKET_SECONDS = 8000, 0.02  # as from a telephone system, in µ-law
UNITS_A_SECOND = 7  # on the best path, of which the language model leaves about 5
SHARPNESS = 12  # the spread of the units' logits, which makes the likeliest about 0.8 sure
SPEECH = np.tile(mandarin()[3000:-5000], 4)


def talkative_model(random_folder, folder):
    shutil.copytree(random_folder, folder)
    model = AcousticModel(folder)
    states = model.open_stream(16, 8).push(SPEECH).astype(np.float32)
    mean, rng = states.mean(axis=0), np.random.default_rng(0)
    weights = rng.standard_normal((len(model.units.symbols), len(mean)), np.float32)
    weights *= SHARPNESS / ((states - mean) @ weights.T).std(axis=0)[:, None]
    weights[0] *= 4  # so that a frame is seldom in doubt about being blank
    bias, logits = -weights @ mean, (states - mean) @ weights.T
    while len(best_path(logits - logits.max(axis=1, keepdims=True), 0).units) > UNITS_A_SECOND * len(states) / 25:
        bias[0] += 1
        logits[:, 0] += 1
    graph = onnx.load(folder / "ctc.onnx", load_external_data=False).graph
    with (folder / "ctc.weights").open("r+b") as file:
        for tensor in graph.initializer:
            file.seek(int(next(entry.value for entry in tensor.external_data if entry.key == "offset")))
            file.write((weights if len(tensor.dims) == 2 else bias).astype(np.float32).tobytes())
    return model.units.symbols[1:-1]


def add_resources(business, symbols):
    """A language model and 1,000 hotwords, over the model's units."""
    rng = random.Random(0)
    text = "\n".join("".join(rng.choices(symbols, k=12)) for _ in range(20_000))
    business.put("/v1/language-models/ours", content=text.encode())
    business.put("/v1/hotword-lists/ours", json={"phrases": ["".join(rng.choices(symbols, k=4)) for _ in range(1000)]})
    until(lambda: business.get("/v1/language-models/ours").json()["versions"][0]["state"] == "ready", 120)


async def talk(url, key, audio, delay, seconds):
    """Each partial's lateness after the end of its chunk, each final's after its last word, and the characters."""
    await asyncio.sleep(delay)
    size, late, characters = round(RATE * PACKET_SECONDS), {"partial": [], "final": []}, 0
    start = {"type": "start", "encoding": "mulaw", "sample_rate": RATE, "lm": "ours", "hotword_lists": ["ours"]}
    async with connect(url, additional_headers={"Authorization": f"Bearer {key}"}, proxy=None) as socket:
        await socket.send(json.dumps(start))
        assert (ready := json.loads(await socket.recv()))["type"] == "ready", ready
        started = time.monotonic()

        async def send():
            for number in range(round(seconds / PACKET_SECONDS)):
                await asyncio.sleep(started + (number + 1) * PACKET_SECONDS - time.monotonic())
                await socket.send(audio[number * size : (number + 1) * size])
            await socket.send('{"type": "end"}')

        sending = asyncio.create_task(send())
        async for text in socket:
            message = json.loads(text)
            assert message["type"] != "error", message
            if message["type"] in late:
                late[message["type"]].append(time.monotonic() - started - message.get("segment", message)["end"])
                characters += len(message["segment"]["words"]) if message["type"] == "final" else 0
        await sending
    return late["partial"], late["final"], characters


def measure(server, business, count, seconds):
    """Callers join over the first 10 s, each at its own place in the speech."""
    rng, process = random.Random(count), psutil.Process(server.process.pid)
    audio = raw(np.tile(SPEECH, int(seconds) // 17 + 2), "mulaw", RATE)
    url = f"ws://127.0.0.1:{server.port}/v1/live"

    async def together():
        plans = [(audio[rng.randrange(4 * RATE) :], rng.uniform(0, min(10, seconds / 4))) for _ in range(count)]
        return await asyncio.gather(*(talk(url, business.key, *plan, seconds) for plan in plans))

    before = sum(process.cpu_times()[:2])
    partials, finals, characters = zip(*asyncio.run(together()), strict=True)
    partials, finals = 1000 * np.hstack(partials), 1000 * np.hstack(finals)
    share = (sum(process.cpu_times()[:2]) - before) / (count * seconds)
    return (
        f"{count:3} streams: {len(partials)} partials, {np.mean(partials <= 300):.1%} within 300 ms "
        f"(median {np.median(partials):.0f}, 95% {np.percentile(partials, 95):.0f} ms); "
        f"finals median {np.median(finals):.0f} ms; {share:.1%} of a core and "
        f"{sum(characters) / (count * seconds):.1f} characters a second each"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, nargs="+", default=[10, 12])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--folder", type=Path, help="keep the random model here between runs")
    parser.add_argument("--offline", action="store_true", help="with a backlog of offline jobs on the same core")
    arguments = parser.parse_args()
    own, *others = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        symbols = talkative_model(wenetspeech_size_model(arguments.folder or scratch / "random"), scratch / "model")
        os.sched_setaffinity(0, {own})  # which the server inherits
        with Server(scratch / "data", scratch / "model", live_lanes=100) as server:
            os.sched_setaffinity(0, others or {own})
            business = server.business(live_lanes=100)
            add_resources(business, symbols)
            measure(server, business, 1, 3)
            for _ in range(100 * arguments.offline):
                business.client.submit(encode(np.tile(SPEECH, 3)))
            for count in arguments.streams:
                print(measure(server, business, count, arguments.seconds), flush=True)


if __name__ == "__main__":
    main()
