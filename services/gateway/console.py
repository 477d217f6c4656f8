"""The console routes."""

from fastapi import APIRouter

router = APIRouter()
