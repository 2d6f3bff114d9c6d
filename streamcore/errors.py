"""What streamcore raises and warns. Each message names the place and the cause."""


class StreamcoreError(Exception):
    """The base of every error that is the input's fault, or the surroundings', and no bug."""


class UsageError(StreamcoreError, ValueError):
    """An argument or option is wrong, whatever the data."""


class DataError(StreamcoreError, ValueError):
    """The events cannot be taken, or cannot answer the question."""


class SourceError(StreamcoreError):
    """A source or a sink cannot be opened, read or written."""


class UnavailableError(SourceError):
    """A server does not answer just now. It may again."""


class StreamcoreWarning(UserWarning):
    """There is an answer, but it may not be the one that was meant."""


class StateError(StreamcoreError, ValueError):
    """A state file cannot be read or written. Unless it says otherwise, the file is as it was."""
