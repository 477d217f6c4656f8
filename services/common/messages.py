"""What travels between stages. A message carries keys: audio, encoder states and text lie in the object store."""

from dataclasses import dataclass
from typing import Literal

Topic = Literal["audio", "speech", "encoded", "words"]


@dataclass(frozen=True)
class Message:
    """Work on one attempt at a job. It has no effect once that attempt is over."""

    topic: Topic
    business_id: int
    job_id: str
    attempt: int
    part: int | None = None
    key: str = ""
    acoustic_seconds: float = 0.0
