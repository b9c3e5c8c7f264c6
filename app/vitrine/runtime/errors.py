"""Failures whose message is written for the person, or agent, who reads it."""


class UserError(Exception):
    """Something that the user can mend. It is shown as its message, never as a traceback."""


class Unavailable(UserError):
    """A backend cannot be read. Agents see the message, so it holds no secret and no content."""

    detail: str | None = None  # more of the cause, for the operator alone


class Forbidden(UserError):
    """The caller is known, and may not do this."""


class Conflict(UserError):
    """A write that would overwrite a version that the writer has not seen."""


class BadSetting(UserError):
    """A setting that cannot be honoured. The keys lead to it, so that its line can be named."""

    def __init__(self, message: str, *keys: str | int) -> None:
        super().__init__(message)
        self.keys = keys


def for_operator(error: Exception) -> str:
    return f"{error} ({error.detail})" if isinstance(error, Unavailable) and error.detail else str(error)
