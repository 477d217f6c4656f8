"""What travels between stages. A message carries keys: audio, encoder states and text lie in the object store."""

from dataclasses import dataclass, field
from typing import Annotated, Literal, get_args

from pydantic import Field

from .settings import SHARED_POOL

Topic = Literal["audio", "speech", "encoded", "words"]
TOPICS: tuple[Topic, ...] = get_args(Topic)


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
    pool: str = SHARED_POOL
    # When its lane was last known to have been shown alive.
    alive_at: float = field(default=0.0, compare=False)
    # It was sent before this worker was given its partition, so another may have died of it.
    inherited: Annotated[bool, Field(exclude=True)] = False
    version: Literal[1] = 1
