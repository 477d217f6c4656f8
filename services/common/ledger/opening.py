"""Choosing the ledger's form."""

from ..settings import Settings
from .database import Ledger


def open_ledger(settings: Settings) -> Ledger:
    return Ledger(settings.data)
