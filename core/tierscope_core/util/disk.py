"""What to say when the operating system will not take a write."""

import errno

FULL = "the disk is full, or a quota is used up. Free some space there, then run the command again."
_NUMBERS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SQLITE_NAMES = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_SHMOPEN")


def lacks_room(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in _NUMBERS
    return getattr(error, "sqlite_errorname", None) in _SQLITE_NAMES


def problem(error: OSError, place: object = None) -> str:
    """`place` stands in for the file's name, which an error from a stream lacks."""
    cause = FULL if lacks_room(error) else f"{error.strerror or error}."
    place = error.filename or place
    return f"{place}: {cause}" if place else cause[:1].upper() + cause[1:]
