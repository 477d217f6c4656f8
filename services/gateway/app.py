"""The gateway's routes, put together."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from ..common.platform import Platform
from ..common.web import lifespan
from . import admin, console, errors, health, jobs, live, openai, queue, resources
from .guard import Guard


def create_app(platform: Platform, admin_key: str, services: Callable[[], AbstractContextManager[object]]) -> FastAPI:
    """`services` runs for as long as the app does."""
    app: FastAPI = FastAPIOffline(
        title="voxlane",
        version=version("voxlane"),
        redoc_url=None,
        lifespan=lifespan(services),
        responses=errors.RESPONSES,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.platform, app.state.admin_key = platform, admin_key
    app.state.relays = live.Relays(platform)
    app.state.drain = app.state.relays.drain
    for module in (jobs, queue, resources, openai, live, admin, health, console):
        app.include_router(module.router)
    errors.install(app)
    app.add_middleware(Guard)
    return app
