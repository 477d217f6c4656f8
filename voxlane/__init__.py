"""Self-hosted speech-to-text."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from voxlane.errors import AudioError, InputError, ModelError, ServerError, VoxlaneError
from voxlane.transcript import HotwordHit, Segment, Transcript, Word

if TYPE_CHECKING:
    from voxlane.client import Client
    from voxlane.live.events import Final, Partial
    from voxlane.search.phrases import Phrase, read_phrases
    from voxlane.transcriber import Transcriber
    from voxlane.vad.detectors import WebRtcDetector
    from voxlane.vad.settings import Vad

__all__ = [
    "AudioError",
    "Client",
    "Final",
    "HotwordHit",
    "InputError",
    "ModelError",
    "Partial",
    "Phrase",
    "Segment",
    "ServerError",
    "Transcriber",
    "Transcript",
    "Vad",
    "VoxlaneError",
    "WebRtcDetector",
    "Word",
    "read_phrases",
]

# Loaded on first use, so that `voxlane --help` and the text tools do not wait for FFmpeg and ONNX Runtime.
_LAZY = {
    "Client": "client",
    "Final": "live.events",
    "Partial": "live.events",
    "Phrase": "search.phrases",
    "read_phrases": "search.phrases",
    "Transcriber": "transcriber",
    "Vad": "vad.settings",
    "WebRtcDetector": "vad.detectors",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'voxlane' has no attribute {name!r}")
    return getattr(import_module(f"voxlane.{_LAZY[name]}"), name)
