"""The settings of live streams. Each is read from the environment variable VOXLANE_LIVE_ plus its name in capitals."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from ..common.settings import naming_variables


class LiveSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="VOXLANE_LIVE_", env_ignore_empty=True, frozen=True)

    host: str | None = None
    lanes: PositiveInt | None = None
    drain_seconds: NonNegativeFloat = 20
    idle_seconds: PositiveFloat = 300


def read_live_settings() -> LiveSettings:
    with naming_variables(LiveSettings):
        return LiveSettings()
