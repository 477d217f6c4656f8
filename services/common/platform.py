"""The seams that every service is given."""

from dataclasses import dataclass

from .bus import LocalBus
from .catalog import Catalog
from .ledger.database import Ledger
from .objects import FolderStore
from .settings import Settings


@dataclass(frozen=True, eq=False)
class Platform:
    settings: Settings
    ledger: Ledger
    bus: LocalBus
    objects: FolderStore
    catalog: Catalog
