"""What several processes need to share a ledger: pools, delivery counts, fenced chores, split tallies and models."""

import hashlib

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

STATES = ("queued", "paused", "running", "retrying", "done", "failed", "cancelled")
SHARDS = 8
PARTIAL_INDEXES = {
    "jobs_by_batch": ("batch", ["business_id", "batch", "seq"]),
    "jobs_by_batch_state": ("batch", ["business_id", "batch", "state", "seq"]),
    "jobs_by_end": ("finished_at", ["business_id", "finished_at"]),
    "jobs_by_retry": ("retry_at", ["retry_at"]),
    "jobs_by_key": ("idempotency_key", ["business_id", "idempotency_key"]),
}


def upgrade() -> None:
    op.add_column("businesses", sa.Column("live_lanes", sa.Integer(), nullable=False, server_default="8"))
    op.add_column("businesses", sa.Column("s3_source", sa.JSON()))
    op.add_column("jobs", sa.Column("live", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("lanes", sa.Column("pool", sa.Text()))
    op.add_column("chores", sa.Column("ticket", sa.Integer(), nullable=False, server_default="0"))
    for table in ("lanes", "parts"):
        op.add_column(table, sa.Column("stage", sa.Text()))
        op.add_column(table, sa.Column("deliveries", sa.Integer()))
    op.create_table(
        "models",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("version", sa.Text(), primary_key=True),
        sa.Column("language", sa.Text(), nullable=False),
        sa.Column("units", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer()),
        sa.Column("retired_at", sa.Double()),
    )
    for name, (present, columns) in PARTIAL_INDEXES.items():
        where = sa.text(f"{present} IS NOT NULL")
        op.drop_index(name, "jobs")
        op.create_index(name, "jobs", columns, unique=name == "jobs_by_key", sqlite_where=where, postgresql_where=where)
    _split_tallies()
    _shorten_labels()


def _split_tallies() -> None:
    old = op.get_bind().execute(sa.text("SELECT business_id, state, jobs FROM tallies")).all()
    counts = {(business, state): count for business, state, count in old}
    op.drop_table("tallies")
    tallies = op.create_table(
        "tallies",
        sa.Column("business_id", sa.Integer(), primary_key=True),
        sa.Column("shard", sa.Integer(), primary_key=True),
        *(sa.Column(state, sa.BigInteger(), nullable=False) for state in STATES),
    )
    rows = [
        {"business_id": business, "shard": shard} | {state: 0 if shard else counts[business, state] for state in STATES}
        for business in {business for business, _ in counts}
        for shard in range(SHARDS)
    ]
    op.bulk_insert(tallies, rows)


def _shorten_labels() -> None:
    connection = op.get_bind()
    long = connection.execute(sa.text("SELECT job_seq, name, value FROM labels WHERE length(value) >= 128")).all()
    for seq, name, value in long:
        row = {"seq": seq, "name": name, "digest": hashlib.sha512(value.encode()).hexdigest()}
        connection.execute(sa.text("UPDATE labels SET value = :digest WHERE job_seq = :seq AND name = :name"), row)
