"""Errors and warnings that the user can act on."""

import difflib
from collections.abc import Iterable

LFS_POINTER = b"version https://git-lfs"  # how one starts


class HProfileError(Exception):
    """The error for anything that the user can mend. Its message gives the cause and the cure.

    Example:
        >>> import hprofile
        >>> try:
        ...     hprofile.load_agent("absent.zip")
        ... except hprofile.HProfileError as error:
        ...     print(error)
        cannot read the checkpoint absent.zip: there is no such file.
    """


class PartialFailureError(HProfileError):
    """Some of a command's work failed. `output` is what it has to show of the rest."""

    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output


class HProfileWarning(UserWarning):
    """The warning that a result was computed, but needs a caveat.

    Example:
        >>> import warnings
        >>> import hprofile
        >>> with warnings.catch_warnings(action="error", category=hprofile.HProfileWarning):
        ...     pass  # here every caveat stops the program
    """


def lfs_pointer(path: object, kind: str) -> HProfileError:
    """Make the error for a file that Git LFS has not fetched."""
    return HProfileError(f"{path} is a Git LFS pointer, not the {kind} itself. Run `git lfs pull` there.")


def unknown(what: str, given: object, choices: Iterable[str]) -> str:
    """Format the message that rejects `given`, with the nearest valid choice."""
    choices = list(choices)
    message = f"unknown {what} {given!r}."
    if not choices:
        return f"{message} None is defined."
    text = str(given).lower()
    nearest = max(choices, key=lambda choice: difflib.SequenceMatcher(None, text, choice.lower()).ratio())
    return f"{message} Did you mean {nearest!r}? Choices: {', '.join(choices)}."
