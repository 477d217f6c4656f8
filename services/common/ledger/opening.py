"""Choosing the ledger's form."""

from ..settings import Settings
from .database import Ledger
from .sqlite import SqliteLedger


def connect(settings: Settings) -> Ledger:
    """PostgreSQL if the settings name one, and otherwise the file in their data folder."""
    if not settings.database_url:
        return SqliteLedger(settings.data)

    from .postgres import PostgresLedger

    return PostgresLedger(settings.database_url.get_secret_value(), settings.lease_seconds)


def open_ledger(settings: Settings) -> Ledger:
    """A file is migrated now. A cluster's ledger is not, because other processes are using it."""
    ledger = connect(settings)
    try:
        ledger.check_schema() if settings.database_url else ledger.migrate()
    except BaseException:
        ledger.close()
        raise
    return ledger
