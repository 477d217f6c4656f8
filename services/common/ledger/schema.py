"""The ledger's tables. Any change here needs a migration. Times are seconds since 1970, UTC."""

from typing import Any, Literal, get_args

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, MetaData, Table, Text

metadata = MetaData()

State = Literal["queued", "paused", "running", "retrying", "done", "failed", "cancelled"]
STATES: tuple[State, ...] = get_args(State)
TALLY_SHARDS = 8

Serial = BigInteger().with_variant(Integer, "sqlite")


def required(name: str, kind: Any, **settings: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **settings)


def sparse_index(name: str, present: Column[Any], *columns: Column[Any], unique: bool = False) -> None:
    """Leaves out rows where `present` is null, so that most changes of a job need not write to it."""
    Index(name, *columns, unique=unique, sqlite_where=present.is_not(None), postgresql_where=present.is_not(None))


businesses = Table(
    "businesses",
    metadata,
    Column("id", Integer, primary_key=True),
    required("name", Text, unique=True),
    required("lanes", Integer),
    Column("ceiling", Integer),
    required("backlog_limit", Integer),
    Column("retention_days", Double),
    required("defaults", JSON),
    required("enforced", JSON),
    required("s3_prefixes", JSON),
    required("webhook_secret", Text),
    required("served_at", Double, default=0),
    required("live_lanes", Integer),
    Column("s3_source", JSON),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    required("business_id", Integer, index=True),
    required("hash", Text, unique=True),
    required("scopes", JSON),
    required("created_at", Double),
    Column("expires_at", Double),
)

jobs = Table(
    "jobs",
    metadata,
    Column("seq", Serial, primary_key=True),
    required("id", Text, unique=True),
    required("business_id", Integer),
    required("state", Text),
    required("priority", Integer, default=0),
    Column("batch", Text),
    required("attempt", Integer, default=0),
    required("failures", Integer, default=0),  # since it was submitted or replayed
    Column("retry_at", Double),
    required("created_at", Double),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("idempotency_key", Text),
    Column("fingerprint", Text),
    Column("audio_key", Text),
    Column("audio_url", Text),
    Column("filename", Text),
    Column("callback_url", Text),
    Column("duration", Double),
    Column("part_count", Integer),  # null until the VAD has sealed it
    Column("transcript_key", Text),
    Column("error", JSON),
    required("warnings", JSON, default=[]),
    required("attempts", JSON, default=[]),
    required("stage_seconds", JSON, default={}),
    required("labels", JSON, default={}),  # the API's `metadata`
    required("options", JSON, default={}),
    required("pins", JSON, default={}),
    Column("inline_key", Text),  # the request's own hotwords and slots
    required("live", Boolean, default=False),  # a stream, which holds a live lane and never reaches the bus
    sqlite_autoincrement=True,  # or a new job could take an erased one's place in a listing's cursor
)
Index("jobs_next", jobs.c.business_id, jobs.c.state, jobs.c.priority.desc(), jobs.c.seq)
Index("jobs_listed", jobs.c.business_id, jobs.c.seq)
Index("jobs_by_state", jobs.c.business_id, jobs.c.state, jobs.c.seq)
sparse_index("jobs_by_batch", jobs.c.batch, jobs.c.business_id, jobs.c.batch, jobs.c.seq)
sparse_index("jobs_by_batch_state", jobs.c.batch, jobs.c.business_id, jobs.c.batch, jobs.c.state, jobs.c.seq)
sparse_index("jobs_by_end", jobs.c.finished_at, jobs.c.business_id, jobs.c.finished_at)
sparse_index("jobs_by_retry", jobs.c.retry_at, jobs.c.retry_at)
sparse_index("jobs_by_key", jobs.c.idempotency_key, jobs.c.business_id, jobs.c.idempotency_key, unique=True)

# A job's labels again, to search by.
labels = Table(
    "labels",
    metadata,
    Column("business_id", Integer, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", Text, primary_key=True),
    Column("job_seq", Serial, primary_key=True, index=True),
)

# How many jobs a business has in each state, so that no submission has to count them.
# A count is the sum of its shards, which lets several transactions change it at once.
tallies = Table(
    "tallies",
    metadata,
    Column("business_id", Integer, primary_key=True),
    Column("shard", Integer, primary_key=True),
    *(required(state, BigInteger, default=0) for state in STATES),
)

# A paused batch, or with batch "" a paused queue. Jobs submitted to it start paused.
holds = Table(
    "holds",
    metadata,
    Column("business_id", Integer, primary_key=True),
    Column("batch", Text, primary_key=True),
)

lanes = Table(
    "lanes",
    metadata,
    Column("owner_id", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    required("online", Boolean),
    Column("job_id", Text, unique=True),
    Column("holder_id", Integer),  # the job's business, which is not the owner when the lane is lent
    Column("attempt", Integer),
    Column("acquired_at", Double),
    Column("heartbeat_at", Double),
    required("announced", Boolean, default=False),  # until it is set, the row is the outbox of its first message
    Column("pool", Text),
    Column("stage", Text),  # the topic of the last message about the whole recording that a worker inherited
    Column("deliveries", Integer),  # of that message
)

parts = Table(
    "parts",
    metadata,
    Column("job_seq", Serial, primary_key=True),
    Column("number", Integer, primary_key=True),
    required("state", Text),  # waiting, sent or done
    required("key", Text),  # of its speech, and once done of its words
    Column("stage", Text),  # as in `lanes`
    Column("deliveries", Integer),
    Index("parts_by_state", "job_seq", "state", "number"),
)

# Outlasts its job's erasure, and holds nothing of its content.
usage = Table(
    "usage",
    metadata,
    Column("job_id", Text, primary_key=True),
    required("business_id", Integer),
    required("day", Text),
    required("audio_seconds", Double),
    Index("usage_by_day", "business_id", "day", "audio_seconds"),
)

events = Table(
    "events",
    metadata,
    Column("id", Text, primary_key=True),
    required("job_seq", Serial, index=True),
    required("created_at", Double),
    required("state", Text),  # pending, delivered or failed
    required("body", Text),
    required("deliveries", JSON, default=[]),
)

# One row for each version of a hotword list or language model.
resources = Table(
    "resources",
    metadata,
    Column("id", Text, primary_key=True),
    required("business_id", Integer),
    required("kind", Text),
    required("name", Text),
    required("version", Integer),
    required("state", Text),  # building, ready or failed
    required("current", Boolean, default=False),
    required("created_at", Double),
    Column("key", Text),
    required("details", JSON),
    Index("resources_by_name", "business_id", "kind", "name", "version", unique=True),
)

# A cluster's acoustic models. Their files lie in the object store.
models = Table(
    "models",
    metadata,
    Column("name", Text, primary_key=True),
    Column("version", Text, primary_key=True),
    required("language", Text),
    required("units", Text),
    Column("position", Integer),  # among those served, of which the first is the default
    Column("retired_at", Double),
)

chores = Table(
    "chores",
    metadata,
    Column("id", Serial, primary_key=True),
    required("kind", Text),
    required("subject", Text),
    required("business_id", Integer),
    required("due_at", Double),
    required("claimed", Boolean, default=False),
    required("tries", Integer, default=0),
    required("ticket", Integer, default=0),  # counts its claims. While it is claimed, `due_at` is when the claim lapses
    Index("chores_due", "kind", "claimed", "due_at"),
    sqlite_autoincrement=True,
)
