"""The seams that every service is given."""

from dataclasses import dataclass

from .bus import Bus
from .catalog import Catalog
from .ledger.database import Ledger
from .objects import Store
from .settings import Settings


@dataclass(frozen=True, eq=False)
class Platform:
    settings: Settings
    ledger: Ledger
    bus: Bus
    objects: Store
    catalog: Catalog
