"""Who is calling, as FastAPI dependencies."""

import hmac
from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from ..common.ledger import businesses
from ..common.ledger.database import Record
from ..common.platform import Platform
from ..common.problems import Problem
from .batches import Batches

Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def _platform(request: Request) -> Platform:
    platform: Platform = request.app.state.platform
    return platform


ThePlatform = Annotated[Platform, Depends(_platform)]


async def is_admin(request: Request, credentials: Credentials) -> bool:
    given = credentials.credentials if credentials else ""
    return hmac.compare_digest(given.encode(), request.app.state.admin_key.encode())


async def require_admin(admin: Annotated[bool, Depends(is_admin)]) -> None:
    if not admin:
        raise Problem("unauthorized", "this route needs the admin key")


def authorise(platform: Platform, key: str | None, scope: businesses.Scope) -> Record:
    with platform.ledger.read(still=False) as tx:
        business = businesses.holder(tx, key) if key else None
    if not business:
        raise Problem("unauthorized", "send a business's valid key as `Authorization: Bearer KEY`")
    if scope not in business.scopes:
        raise Problem("forbidden", f"this key lacks the scope `{scope}`")
    return business


def _business(scope: businesses.Scope) -> Callable[[Platform, Credentials], Awaitable[Record]]:
    def look_up(asked: tuple[Platform, str | None], requests: Sequence[None]) -> list[Record]:
        return [authorise(*asked, scope)] * len(requests)

    # Every request gets a look-up that began after it arrived, so a revoked key fails at once.
    look_ups = Batches(look_up)

    async def dependency(platform: ThePlatform, credentials: Credentials) -> Record:
        return await look_ups((platform, credentials.credentials if credentials else None), None)

    return dependency


Reader = Annotated[Record, Depends(_business("read"))]
Submitter = Annotated[Record, Depends(_business("submit"))]
Manager = Annotated[Record, Depends(_business("manage"))]
