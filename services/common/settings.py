"""The platform's settings. Each is read from the environment variable VOXLANE_ plus its name in capitals."""

from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated, Any

from loky import cpu_count
from pydantic import ByteSize, Field, PositiveFloat, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from voxlane.errors import InputError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="VOXLANE_", env_ignore_empty=True, frozen=True)

    data: Path = Path("voxlane-data")
    admin_key: SecretStr | None = Field(None, min_length=16)
    threads: PositiveInt = Field(default_factory=cpu_count)
    allowed_networks: Annotated[list[IPv4Network | IPv6Network], NoDecode] = Field(default_factory=list)
    max_upload: ByteSize = ByteSize(8 << 30)
    disk_reserve: ByteSize = ByteSize(1 << 30)
    lease_seconds: PositiveFloat = 60
    max_attempts: PositiveInt = 10
    retry_seconds: PositiveFloat = 1
    callback_retry_seconds: PositiveFloat = 5

    @field_validator("allowed_networks", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return [ip_network(part) for part in value.replace(",", " ").split()] if isinstance(value, str) else value

    @property
    def parts_in_flight(self) -> int:
        """For one recording: enough to keep every core busy."""
        return 2 * self.threads + 1


def read_settings(**given: Any) -> Settings:
    """The environment's settings, overridden by those of `given` that are not None."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        faults = (f"VOXLANE_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise InputError("; ".join(faults)) from None
