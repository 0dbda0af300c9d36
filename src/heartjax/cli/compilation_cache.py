"""Keep compiled programs between commands, and remove those that a crash cut short."""

import contextlib
import json
from pathlib import Path

import jax
import platformdirs
from jax._src.compilation_cache import compress_executable, decompress_executable

from heartjax.files import write_whole

_CHECKED = ".checked.json"  # the size and time of each entry that was found whole
_FIRST_BYTES = (b"x", b"(")  # of zlib and of Zstandard: JAX uses whichever Python has


def cache_compiled_programs() -> None:
    """The cache holds executable code, so its folder is this user's alone."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        folder = platformdirs.user_cache_path("heartjax") / "compiled"
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.chmod(0o700)
        except OSError:
            return  # a read-only home only costs compilation
        jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    _remove_damaged(Path(jax.config.values["jax_compilation_cache_dir"]))


def _remove_damaged(folder: Path) -> None:
    """JAX writes an entry in place, and never replaces one that it cannot read."""
    checked, whole = {}, {}
    with contextlib.suppress(OSError, ValueError, TypeError):
        checked = dict(json.loads((folder / _CHECKED).read_bytes()))
    for path in folder.glob("*-cache"):
        with contextlib.suppress(OSError):  # another command may be at work here too
            status = path.stat()
            state = [status.st_size, status.st_mtime_ns]
            if checked.get(path.name) == state or not _is_damaged(path.read_bytes()):
                whole[path.name] = state
            else:
                path.unlink()
    if whole != checked:
        with contextlib.suppress(OSError):
            write_whole(folder / _CHECKED, json.dumps(whole))


def _is_damaged(entry: bytes) -> bool:
    if entry[:1] in _FIRST_BYTES and entry[:1] != compress_executable(b"")[:1]:
        return False  # another Python's, which this one neither reads nor can judge
    try:
        return not decompress_executable(entry)
    except Exception:  # each compressor has an error of its own
        return True
