"""The command line, Python, HTTP and WebSocket, each against the bare engine.

    python -m bench.interfaces DATA [INPUT...] [--features on|off|both] [--shrink N]

The engine is the stage functions in a plain loop. Everything, client and server too, is held to one core, so that no
overhead can hide on another. Times are wall-clock seconds with the model loaded, except for the command line, which
loads it each time: its start-up is also timed alone, on a file of silence. With features on, there is a language model,
hotwords, rescoring, punctuation, digits and redaction.

The default inputs take a few minutes together. So does each of the others, with the features either on or off.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

import numpy as np
from websockets.sync.client import connect

from bench.sets import load, rows, save
from tests.servers import Server, until
from tests.sounds import WENET_MODELS
from voxlane import Transcriber, Vad, read_phrases
from voxlane.acoustic.passages import encode_passage
from voxlane.audio import Recording
from voxlane.pipeline import Outcome, find_passages
from voxlane.transcriber import assemble, decode_segment

RATE = 8000
TINY = str(WENET_MODELS / "tiny-mandarin")
# By model: the set that the audio is made from, the language model's text, and the hotwords.
SOURCES = {
    "en": ("calls", "text/en-banking.txt", "calls/hotwords.txt"),
    TINY: ("zh-booking/test", "zh-booking/lm.txt", "zh-booking/hotwords.txt"),
}
# By name: the model, the number of files, the seconds of each, and the share of them that is taken from the set.
INPUTS = {
    "clip": ("en", 1, 2, 1),
    "call": ("en", 1, 120, 1),
    "long": ("en", 1, 900, 1),
    "hours": (TINY, 1, 3 * 3600, 0.1),
    "files": (TINY, 1000, 2, 1),
}
DEFAULT_INPUTS = ("clip", "call")


def make_files(data, name, folder, shrink):
    """8 kHz WAV: the set's recordings end to end, with quiet between them to make up the rest."""
    model, count, seconds, share = INPUTS[name]
    count, seconds = (count // shrink, seconds) if count > 1 else (1, max(2, seconds // shrink))
    source = "librispeech-other" if name == "clip" else SOURCES[model][0]
    sounds = cycle(load(row["audio"], RATE)[:1] for row in rows(data, source))
    rng = np.random.default_rng(0)

    def blocks(left):
        while left > 0:
            sound = next(sounds)
            quiet = rng.normal(0, 1e-4, (1, round(sound.shape[1] * (1 / share - 1))))
            yield (block := np.hstack([sound, quiet])[:, :left])
            left -= block.shape[1]

    return [save(folder / f"{name}-{number}.wav", blocks(seconds * RATE), RATE) for number in range(count)]


def packets(file):
    with file.open("rb") as audio:
        audio.seek(44)
        yield from iter(lambda: audio.read(2 * RATE), b"")


class Ways:
    """Each way in takes a list of files, and gives their texts."""

    def __init__(self, data, model, features, folder, resources):
        self.model, self.features, self.folder = model, features, folder
        _, text, self.hotwords = (data / name for name in SOURCES[model])
        self.server = resources.enter_context(Server(folder / "data", f"model={model}", threads=1))
        self.business = self.server.business()
        self.options = {"punct": features, "itn": features, "rescore": features}
        self.transcriber = Transcriber(model, lm=self._teach(text) if features else None, threads=1, **self.options)
        self.bias = self.transcriber.prepare(read_phrases(self.hotwords) if features else ())
        self.options |= {"lm": "lm", "hotword_lists": ["list"], "redact": True} if features else {}

    def _teach(self, text):
        self._run("lm", "build", "--model", self.model, "--text", text, "--out", self.folder / "lm")
        self.business.put("/v1/hotword-lists/list", content=self.hotwords.read_bytes())
        self.business.put("/v1/language-models/lm", content=text.read_bytes())
        until(lambda: time.sleep(0.2) or self.business.get("/v1/language-models/lm").json()["version"], 120)
        return self.folder / "lm"

    def _run(self, *arguments):
        return subprocess.run([sys.executable, "-m", "voxlane", *arguments], capture_output=True, check=True).stdout

    def engine(self, files):
        model, decoder = self.transcriber.model, self.transcriber.decoder
        for file in files:
            with Recording(file, model.sample_rate) as recording:
                decoded = [
                    decode_segment(decoder, self.bias, speech)
                    for passages in find_passages(recording, model.card, Vad(), self.transcriber.pipeline.stopwatch)
                    for passage in passages
                    for speech in encode_passage(model, passage)
                ]
            spoken = assemble(Outcome(recording.duration, [], decoded), self.bias, model.language)
            yield self.transcriber.write(spoken, redact=self.features).text

    def python(self, files):
        return (each.text for each in self.transcriber.transcribe_many(files, hotwords=self.bias, redact=self.features))

    def cli(self, files):
        on = ["--lm", self.folder / "lm", "--hotwords", self.hotwords, "--redact"]
        flags = on if self.features else ["--no-punct", "--no-itn", "--no-rescore"]
        lines = self._run("transcribe", *files, "--model", self.model, "--format=json", "--threads=1", *flags)
        return (json.loads(line)["text"] for line in lines.splitlines())

    def http(self, files):
        client = self.business.client
        return (client.result(job).text for job in [client.submit(file, **self.options) for file in files])

    def live(self, files):
        """The engine that a WebSocket reaches. It may not look ahead, nor gather utterances to encode together."""
        for file in files:
            stream = self.transcriber.live(sample_rate=RATE, hotwords=self.bias, redact=self.features, partials=False)
            yield " ".join(final.segment.text for final in stream.run(packets(file)))

    def websocket(self, files):
        """As fast as it is taken, in packets of a second, with no partial results."""
        start = {"type": "start", "encoding": "pcm16", "sample_rate": RATE, "channels": 1, "partials": False}
        url, key = self.server.url.replace("http", "ws") + "/v1/live", {"Authorization": f"Bearer {self.business.key}"}

        def send(socket, file):
            for packet in packets(file):
                socket.send(packet)
            socket.send('{"type": "end"}')

        for file in files:
            with connect(url, additional_headers=key, ping_interval=None, compression=None, proxy=None) as socket:
                socket.send(json.dumps(start | self.options))
                threading.Thread(target=send, args=(socket, file)).start()
                *messages, last = map(json.loads, socket)
            if last["type"] != "done":
                raise RuntimeError(last)
            yield " ".join(message["segment"]["text"] for message in messages if message["type"] == "final")


def timed(way, files):
    started = time.perf_counter()
    texts = list(way(files))
    return time.perf_counter() - started, texts


def measure(ways, files, silence):
    """A table row's cells. What is over in a second or two is the best of three."""
    repeats = 3 if len(files) == 1 and files[0].stat().st_size < 10 * RATE else 1
    results = {
        name: min(timed(getattr(ways, name), files) for _ in range(repeats))
        for name in ("engine", "python", "cli", "http", "live", "websocket")
    }
    engine, texts = results.pop("engine")
    if differing := [name for name in ("python", "cli", "http") if results[name][1] != texts]:
        raise RuntimeError(f"{differing} gave another text than the engine")
    (live, live_texts), (websocket, websocket_texts) = results["live"], results["websocket"]
    if live_texts != websocket_texts:
        raise RuntimeError("the WebSocket gave another text than the live engine")
    start_up = min(timed(ways.cli, [silence])[0] for _ in range(2))
    cells = {name: f"{seconds:.2f} ({seconds / engine:.2f})" for name, (seconds, _) in results.items()}
    after = f"{start_up:.2f} ({(results['cli'][0] - start_up) / engine:.2f})"
    streamed = [cells["live"], f"{websocket:.2f} ({websocket / live:.2f})"]
    return [f"{engine:.2f}", cells["python"], cells["cli"], after, cells["http"], *streamed]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("inputs", nargs="*", help=f"of {', '.join(INPUTS)}; by default {', '.join(DEFAULT_INPUTS)}")
    parser.add_argument("--features", choices=["on", "off", "both"], default="both")
    parser.add_argument("--shrink", type=int, default=1, help="make the inputs this many times smaller")
    args = parser.parse_args()
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    print("Seconds, and in brackets the time as a multiple of the engine's; for the WebSocket, of the live engine's\n")
    print("| Input | Features | Engine | Python | CLI | Its start-up (the rest) | HTTP | Live engine | WebSocket |")
    print("|---" * 9 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        inputs = {
            name: make_files(args.data, name, Path(scratch), args.shrink) for name in args.inputs or DEFAULT_INPUTS
        }
        silence = save(Path(scratch, "silence.wav"), [np.zeros((1, RATE))], RATE)
        for model in dict.fromkeys(INPUTS[name][0] for name in inputs):
            for features in ("off", "on") if args.features == "both" else (args.features,):
                with ExitStack() as resources:
                    ways = Ways(args.data, model, features == "on", Path(tempfile.mkdtemp(dir=scratch)), resources)
                    warm_up = make_files(args.data, "clip", ways.folder, 1)
                    for way in (ways.python, ways.http, ways.live, ways.websocket):
                        timed(way, warm_up)
                    for name in (name for name in inputs if INPUTS[name][0] == model):
                        print("|", " | ".join([name, features, *measure(ways, inputs[name], silence)]), "|", flush=True)


if __name__ == "__main__":
    main()
