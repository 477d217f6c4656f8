"""Businesses as a file declares them."""

import os
from collections.abc import Mapping
from pathlib import Path

import yaml
from pydantic import Field, TypeAdapter, ValidationError
from sqlalchemy import select

from voxlane.errors import InputError

from ..options import Name, Strict
from ..problems import Problem
from . import businesses
from .businesses import Terms
from .database import Record, Transaction
from .schema import keys

# Keys are stored under a fast hash, which protects only long random ones.
MIN_KEY_LENGTH = 32


class Declared(Strict):
    terms: Terms = Field(default_factory=Terms)
    key_variable: str | None = None  # the environment variable that holds its first key


def read_declared(path: Path) -> dict[str, Declared]:
    try:
        with path.open("rb") as file:
            listed = TypeAdapter(dict[Name, Declared | None]).validate_python(yaml.safe_load(file) or {})
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML or JSON: {error}") from error
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc'])) or 'the top level'}: {fault['msg']}" for fault in error.errors())
        raise InputError(f"{path}: {'; '.join(faults)}") from None
    return {name: declared or Declared() for name, declared in listed.items()}


def apply(tx: Transaction, declared: Mapping[str, Declared]) -> None:
    """Add those that are missing, and set the terms that are given. Other terms and businesses stay as they are."""
    known = {business.name for business in businesses.every(tx)}
    for name, wanted in declared.items():
        try:
            if name in known:
                business = businesses.named(tx, name)
                terms = businesses.terms_of(business).model_dump() | wanted.terms.model_dump(exclude_unset=True)
                business = businesses.set_terms(tx, business, Terms(**terms))
            else:
                business = businesses.add(tx, name, wanted.terms)
        except Problem as problem:
            raise InputError(f"{name}: {problem.detail}") from problem
        # Only ever the first, so that applying the file again cannot bring back a key that was revoked.
        if wanted.key_variable and not businesses.keys_of(tx, business):
            _adopt_key(tx, business, wanted.key_variable)


def _adopt_key(tx: Transaction, business: Record, variable: str) -> None:
    secret = os.environ.get(variable, "").strip()
    if len(secret) < MIN_KEY_LENGTH or not all("!" <= character <= "~" for character in secret):
        advice = f"{MIN_KEY_LENGTH} or more random ASCII characters, as from `openssl rand -hex 32`"
        raise InputError(f"{business.name}: {variable} must hold its first key: {advice}")
    if tx.first(select(keys.c.id).where(keys.c.hash == businesses.key_hash(secret))):
        raise InputError(f"{business.name}: the key in {variable} is already another business's")
    businesses.add_key(tx, business, secret=secret)
