"""A cluster process's seams."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count

import filelock

from voxlane.errors import InputError

from ..common.s3 import S3Store
from ..common.settings import Settings


@contextmanager
def open_store(settings: Settings) -> Iterator[S3Store]:
    """Its scratch folder is the first that no living process has, so that a killed one's is cleared away."""
    settings.require("s3_bucket")
    with ExitStack() as stack:
        try:
            settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
            for number in count():
                with suppress(filelock.Timeout):
                    stack.enter_context(filelock.FileLock(settings.data / f"scratch-{number}.lock", blocking=False))
                    break
        except OSError as error:
            raise InputError(f"VOXLANE_DATA: {settings.data}: {error.strerror}") from error
        yield stack.enter_context(closing(S3Store(settings.data.resolve() / f"scratch-{number}", settings)))
