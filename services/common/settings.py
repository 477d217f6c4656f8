"""The platform's settings. Each is read from the environment variable VOXLANE_ plus its name in capitals."""

from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from loky import cpu_count
from pydantic import (
    BeforeValidator,
    ByteSize,
    Field,
    FilePath,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from voxlane.errors import InputError

SHARED_POOL = "shared"

Pool = Annotated[str, StringConstraints(pattern=r"^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$")]
Addressing = Literal["auto", "path", "virtual"]


def _words(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="VOXLANE_", env_ignore_empty=True, frozen=True)

    data: Path = Path("voxlane-data")
    admin_key: SecretStr | None = Field(None, min_length=16)
    threads: PositiveInt = Field(default_factory=cpu_count)
    allowed_networks: Annotated[list[IPv4Network | IPv6Network], NoDecode] = Field(default_factory=list)
    max_upload: ByteSize = ByteSize(8 << 30)
    disk_reserve: ByteSize = ByteSize(1 << 30)
    cache_size: ByteSize = ByteSize(8 << 30)
    lease_seconds: PositiveFloat = 60
    drain_seconds: PositiveFloat = 25
    max_attempts: PositiveInt = 10
    retry_seconds: PositiveFloat = 1
    callback_retry_seconds: PositiveFloat = 5

    # The rest are for a cluster.
    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    triton_address: str | None = Field(None, pattern=r"^[^/\s]+:\d+$")
    s3_bucket: str | None = None
    s3_endpoint: str | None = Field(None, pattern=r"^https?://")
    s3_addressing: Addressing = "auto"
    kafka_servers: Annotated[list[str], NoDecode, BeforeValidator(_words)] = Field(default_factory=list)
    kafka_security: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    kafka_ca_file: FilePath | None = None
    kafka_cert_file: FilePath | None = None
    kafka_key_file: FilePath | None = None
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None
    kafka_prefix: str = Field("voxlane", pattern=r"^[A-Za-z0-9._-]{1,100}$")
    kafka_partitions: PositiveInt = 32
    kafka_replicas: PositiveInt | None = None
    pools: Annotated[dict[Pool, str], NoDecode] = Field(default_factory=dict)
    pool: Pool = SHARED_POOL
    part_seconds: PositiveFloat = 30
    parts_in_flight: PositiveInt = 8

    @field_validator("allowed_networks", mode="before")
    @classmethod
    def _networks(cls, value: Any) -> Any:
        return [ip_network(part) for part in _words(value)]

    @field_validator("pools", mode="before")
    @classmethod
    def _pools(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        pools = {word.partition("=")[0]: word.rpartition("=")[2] for word in _words(value)}
        if SHARED_POOL in pools or len(set(pools.values())) < len(_words(value)):
            raise ValueError(f"name each pool and each business once, and no pool `{SHARED_POOL}`")
        return pools

    @model_validator(mode="after")
    def _kafka_agrees(self) -> Self:
        """Credentials or certificates that the protocol ignores would mean a connection less safe than was meant."""
        sasl, credentials = "SASL" in self.kafka_security, (self.kafka_username, self.kafka_password)
        if not all(credentials) if sasl else any(credentials):
            raise ValueError("VOXLANE_KAFKA_USERNAME and _PASSWORD go together with a SASL VOXLANE_KAFKA_SECURITY")
        if (self.kafka_ca_file or self.kafka_cert_file) and not self.kafka_security.endswith("SSL"):
            raise ValueError("Kafka's certificates need VOXLANE_KAFKA_SECURITY to be SSL or SASL_SSL")
        return self

    def pool_of(self, business_name: str) -> str:
        return next((pool for pool, name in self.pools.items() if name == business_name), SHARED_POOL)

    def require(self, *names: str) -> None:
        if missing := [f"VOXLANE_{name.upper()}" for name in names if not getattr(self, name)]:
            raise InputError(f"set {', '.join(missing)}")


def read_settings(**given: Any) -> Settings:
    """The environment's settings, overridden by those of `given` that are not None."""
    with naming_variables(Settings):
        return Settings(**{name: value for name, value in given.items() if value is not None})


@contextmanager
def naming_variables(kind: type[BaseSettings]) -> Iterator[None]:
    """Says which variables are wrong, and never their values, which may be secrets."""
    try:
        yield
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            name, dot, inner = ".".join(map(str, fault["loc"])).partition(".")
            variable = f"{kind.model_config['env_prefix']}{name.upper()}{dot}{inner}: " if name else ""
            faults.append(variable + fault["msg"])
        raise InputError("; ".join(faults)) from None
