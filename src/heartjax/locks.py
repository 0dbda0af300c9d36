"""Make sure, before any work, that a folder can be written and that nobody else is writing it."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

import filelock

from heartjax.errors import InputError


@contextlib.contextmanager
def locked(folder: Path, role: str) -> Iterator[None]:
    """Keep others of the same `role` out of a folder. The system frees a killed process's lock.

    Raises:
        InputError: If the folder is in use, or cannot be written.
    """
    require_writable(folder)
    path = folder.absolute() / f".{role}.lock"
    # A soft lock is a file's mere presence, which would outlast a killed process.
    lock = filelock.FileLock(path, blocking=False, fallback_to_soft=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"{folder} is in use by another {role}. Wait for it to end, or choose another folder."
        ) from None
    except (OSError, NotImplementedError):
        pass  # some network drives have no locks, and must still take results
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            path.unlink()  # while it is held, so that nobody has just locked it
        lock.release()


def require_writable(folder: Path) -> None:
    """Make the folder if need be, and try it: its permissions do not tell of a read-only drive."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise unwritable(folder, error) from error


def unwritable(folder: str | Path, error: OSError) -> InputError:
    cause = "a file has that name" if isinstance(error, FileExistsError) else error.strerror
    return InputError(
        f"Cannot write to the folder {folder} ({cause}), so nothing was run. "
        "Choose another folder, or make this one writable."
    )
