"""The autoscaler's record of load and replicas."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "load_samples",
        sa.Column("pool", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("arrived_seconds", sa.Double(), nullable=False),
        sa.Column("replicas", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("pool", "at"),
    )
