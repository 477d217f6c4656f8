"""The settings of live streams. Each is read from the environment variable VOXLANE_LIVE_ plus its name in capitals."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from voxlane.errors import InputError


class LiveSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="VOXLANE_LIVE_", env_ignore_empty=True, frozen=True)

    host: str | None = None
    lanes: PositiveInt | None = None
    drain_seconds: NonNegativeFloat = 20
    idle_seconds: PositiveFloat = 300


def read_live_settings() -> LiveSettings:
    try:
        return LiveSettings()
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"VOXLANE_LIVE_{str(fault['loc'][0]).upper()}: {fault['msg']}") from None
