"""Exceptions for the failures that users can fix."""


class InkreadError(Exception):
    """A failed job. The message is one line that gives the cause and the remedy."""


class UsageError(InkreadError):
    """An invalid argument, or an invalid combination of arguments."""


class Terminated(KeyboardInterrupt):
    """The process received SIGTERM."""


def summarize_error(error: BaseException) -> str:
    """Return the first line of `error`, at most 200 characters, to embed in another message."""
    lines = (getattr(error, "strerror", None) or str(error)).strip().splitlines()
    return lines[0][:200].rstrip(".") if lines else type(error).__name__
