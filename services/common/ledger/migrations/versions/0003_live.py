"""Live workers and their streams."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "live_workers",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("pool", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("port", sa.Integer(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("lanes", sa.Integer(), nullable=False),
        sa.Column("accepting", sa.Boolean(), nullable=False),
        sa.Column("heartbeat_at", sa.Double(), nullable=False),
    )
    op.create_table(
        "live_streams",
        sa.Column("job_id", sa.Text(), primary_key=True),
        sa.Column("business_id", sa.Integer(), nullable=False, index=True),
        sa.Column("worker_id", sa.Text(), nullable=False, index=True),
    )
