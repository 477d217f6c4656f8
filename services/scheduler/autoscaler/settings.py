"""The autoscaler's settings. Each is read from the variable VOXLANE_AUTOSCALER_ plus its name in capitals."""

from pydantic import Field, FilePath, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from voxlane.errors import InputError

from ...common.settings import naming_variables
from .config import Policy

PREFIX = "VOXLANE_AUTOSCALER_"
_LABEL = r"^[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?$"


class AutoscalerSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    release: str | None = Field(None, pattern=_LABEL)  # without it, there is no autoscaler
    namespace: str = Field("default", pattern=_LABEL)
    kubeconfig: FilePath | None = None  # without it, the Pod's service account
    lease_seconds: PositiveInt = 30
    policy: Policy = Field(default_factory=Policy)


def read_autoscaler_settings() -> AutoscalerSettings:
    try:
        with naming_variables(AutoscalerSettings):
            settings = AutoscalerSettings()
    except SettingsError as error:
        raise InputError(f"{PREFIX}POLICY is not JSON: {error.__cause__}") from None
    if settings.lease_seconds < 2 * settings.policy.interval_seconds:
        raise InputError(f"{PREFIX}LEASE_SECONDS must be at least twice the policy's interval_seconds")
    return settings
