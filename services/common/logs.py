"""JSON logs on stderr. They name jobs by id, and hold no transcript, key or URL."""

import logging
import traceback
from typing import Any

from pythonjsonlogger.json import JsonFormatter

from .problems import Problem

log = logging.getLogger("voxlane")


class _Formatter(JsonFormatter):
    def formatException(self, ei: Any) -> str:
        """Where it happened and its type. An exception's message can quote the data that caused it."""
        return "".join(traceback.format_tb(ei[2])) + str(ei[0].__name__)


def log_fault(message: str, error: Exception, **facts: object) -> None:
    """A server that is away is named. Anything else is a surprise, and gets its traceback."""
    if isinstance(error, Problem) and error.code == "not_ready":
        log.warning(message, extra=facts | {"cause": error.detail})
    else:
        log.error(message, exc_info=error, extra=facts)


def configure_logs() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(levelname)s %(message)s", rename_fields={"levelname": "level"}, timestamp=True))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    log.setLevel(logging.INFO)
