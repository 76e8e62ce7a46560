"""The exceptions of the package. A file that cannot be read or written raises Python's own OSError."""


class Error(Exception):
    """The base of InputError and FaultError."""


class InputError(Error, ValueError):
    """A file, a query or an argument is wrong. The command line ends with status 2 on the same message.

    Attributes:
        file: The file, if the input came from one.
        place: Where in the input, such as ``network.links[3].latency``. Empty if all of it is meant.
        cause: What is wrong there.
    """

    def __init__(self, message: str, file: str | None = None, place: str = "", cause: str | None = None) -> None:
        super().__init__(message)
        self.file = file
        self.place = place
        self.cause = cause or message


class FaultError(Error, RuntimeError):
    """A solver or the library went wrong, as when a solver's plan fails the check. The input is not to blame."""


class InstanceWarning(UserWarning):
    """The instance has something that is allowed but probably not meant."""


class TimeUp(BaseException):
    """Raised inside a solver function that runs on after its time limit. The plans that it has offered are kept."""
