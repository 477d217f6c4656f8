"""The errors that a user can mend. Each message is one line that names the cause and any remedy."""


class VoxlaneError(Exception):
    """Base of every error that voxlane raises on purpose."""


class AudioError(VoxlaneError):
    """A recording cannot be read, or is past a limit. Trying again will not help."""


class ModelError(VoxlaneError):
    """An acoustic, language or punctuation model cannot be found, fetched, built or loaded."""


class InputError(VoxlaneError):
    """An option or a text file (a manifest, a phrase list, training text) is not usable."""


class ServerError(VoxlaneError):
    """A server refused a request, failed a job or cannot be reached. `retry_after` is set if waiting may help."""

    def __init__(self, code: str, detail: str, *, retry_after: float | None = None) -> None:
        super().__init__(detail)
        self.code = code
        self.retry_after = retry_after
