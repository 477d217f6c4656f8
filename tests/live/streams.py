"""Audio as live streams carry it, and ways to send it."""

import asyncio
import json
import socket

import av
import numpy as np
import pytest
from websockets.asyncio.client import connect

from tests.sounds import RATE, mandarin, silence
from voxlane import Final, Partial, ServerError, Transcript

SAID = "我们名天上午在北京建面"  # the end of `mandarin()`, as the tiny model writes it
# Hotwords are written in the user's spelling, so these make that sentence's events large enough to fill buffers soon.
WORDY = {"hotwords": [character + "—" * 190 for character in SAID], "chunk_seconds": 0.16, "punct": False, "itn": False}


def pcm16(samples):
    """`samples` is [n] or [channels, n]."""
    return np.rint(np.atleast_2d(samples).T * 32767).astype("<i2").tobytes()


def raw(samples, encoding, rate):
    """Mono samples at RATE, converted by FFmpeg."""
    codec = av.CodecContext.create({"pcm16": "pcm_s16le"}.get(encoding, f"pcm_{encoding}"), "w")
    codec.sample_rate, codec.layout, codec.format = rate, "mono", "s16"
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
    frame.sample_rate = RATE
    return b"".join(bytes(packet) for one in (frame, None) for packet in codec.encode(one))


def turns(count, pause=1.0):
    return np.tile(np.r_[mandarin(), silence(pause)], count)


def finals(events):
    return [event.segment for event in events if isinstance(event, Final)]


def partials(events):
    return [event for event in events if isinstance(event, Partial)]


def first_final(stream):
    """Say one turn on a `RemoteStream`, and leave it open."""
    stream.send(pcm16(turns(1)))
    return next(event for event in stream if isinstance(event, Final)).segment


def error_of(events):
    with pytest.raises(ServerError) as raised:
        list(events)
    return raised.value.code


def refusal(client, **options):
    with pytest.raises(ServerError) as raised:
        client.live(**options).close()
    return raised.value.code


def stored(business, job_id):
    """A stream's job once it has ended, and its transcript."""
    job = business.client.job(job_id, wait=60)
    return job, Transcript.from_json(business.get(f"/v1/jobs/{job_id}/transcript").content)


def usage(business):
    used = business.get("/v1/usage").json()
    return used["jobs"], used["audio_seconds"]


class Outpouring:
    """A client that sends as fast as it can and reads nothing until told to. Its own buffers are small."""

    def __init__(self, url, key, packet, **start):
        self._url, self._key, self._packet, self._start = "ws" + url.removeprefix("http"), key, packet, start
        self.sent = 0

    async def __aenter__(self):
        link = socket.socket()
        for buffer in (socket.SO_RCVBUF, socket.SO_SNDBUF):
            link.setsockopt(socket.SOL_SOCKET, buffer, 8192)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)  # as over a network, not loopback's 64 KB
        link.connect(("127.0.0.1", int(self._url.rpartition(":")[2])))
        headers = {"Authorization": f"Bearer {self._key}"}
        self._socket = await connect(
            f"{self._url}/v1/live", sock=link, additional_headers=headers, max_queue=1, ping_interval=None
        )
        await self._socket.send(json.dumps({"type": "start", **self._start}))
        self.job_id = json.loads(await self._socket.recv())["job_id"]
        return self

    async def __aexit__(self, *_):
        self._socket.transport.abort()

    async def send_until_held(self, seconds, most):
        """Whether a packet had to wait for `seconds`, before `most` bytes were sent."""
        while self.sent < most:
            self.sent += len(self._packet)
            try:
                await asyncio.wait_for(self._socket.send(self._packet), seconds)
            except TimeoutError:
                return True
        return False

    async def end_and_read(self):
        """The last message."""
        ending = asyncio.create_task(self._socket.send('{"type": "end"}'))
        async for message in self._socket:
            last = message
        await ending
        return json.loads(last)
