"""The settings of voice activity detection."""

from dataclasses import dataclass, field

from voxlane.errors import InputError
from voxlane.vad.detectors import Detector, WebRtcDetector, keep_everything

DETECTORS: dict[str, Detector] = {"webrtc": WebRtcDetector(), "none": keep_everything}


@dataclass(frozen=True, kw_only=True)
class Vad:
    detector: Detector = field(default_factory=WebRtcDetector)
    # A stretch of speech must reach this probability. Sound next to it counts too, from a third of it.
    threshold: float = 0.8
    # A shorter pause does not end a stretch.
    min_pause_seconds: float = 0.5
    # Kept around each stretch. Soft onsets need the most: detectors are slow to let go of an ending anyway.
    pad_before_seconds: float = 0.14
    pad_after_seconds: float = 0.04
    # Longer speech is cut at its quietest point.
    max_seconds: float = 25.0

    def __post_init__(self) -> None:
        for name, low, high in [
            ("threshold", 0.01, 1),
            ("min_pause_seconds", 0, 10),
            ("pad_before_seconds", 0, 2),
            ("pad_after_seconds", 0, 2),
            ("max_seconds", 2, 35),
        ]:
            if not low <= getattr(self, name) <= high:
                raise InputError(f"the VAD's {name} is {getattr(self, name)}: it must be from {low} to {high}")

    @classmethod
    def named(cls, name: str, **settings: float) -> "Vad":
        if name not in DETECTORS:
            raise InputError(f"no VAD {name!r}: expected {' or '.join(DETECTORS)}")
        return cls(detector=DETECTORS[name], **settings)
