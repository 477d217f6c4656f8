"""Prometheus metrics of this process. None is labelled by business: the gateway adds those for the admin."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.005, 0.025, 0.1, 0.5, 2, 10, 60, 300, 1800, 7200)

REQUEST_SECONDS = Histogram("voxlane_request_seconds", "HTTP requests", ["route", "status"], buckets=_SECONDS)
STAGE_SECONDS = Histogram("voxlane_stage_seconds", "Time spent on a message", ["topic"], buckets=_SECONDS)
WAIT_SECONDS = Histogram("voxlane_wait_seconds", "From submission to the first attempt", buckets=_SECONDS)
ATTEMPTS = Counter("voxlane_attempts", "Attempts that have ended", ["outcome"])
AUDIO_SECONDS = Counter("voxlane_audio_seconds", "Audio transcribed")
TOPIC_LAG = Gauge("voxlane_topic_lag", "Messages that workers have not finished", ["pool", "topic"])
CALLBACKS = Counter("voxlane_callback_deliveries", "Callback deliveries", ["outcome"])
