"""The errors that a user can mend. Each message is one line that names the cause and, where there is one, the remedy."""


class VoxlaneError(Exception):
    """Base of every error that voxlane raises on purpose."""


class AudioError(VoxlaneError):
    """A recording cannot be read, or is past a limit. Trying again will not help."""


class ModelError(VoxlaneError):
    """An acoustic, language or punctuation model cannot be found, fetched, built or loaded."""


class InputError(VoxlaneError):
    """An option or a text file (a manifest, a phrase list, training text) is not usable."""
