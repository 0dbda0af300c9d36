"""Write files whole or not at all."""

import json
import math
import os
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from heartjax.errors import InputError

FORMAT = 1  # of every file that can be loaded back


def write_whole(path: str | Path, content: str | bytes) -> Path:
    """Write beside `path`, then rename, so that a crash or a full disk leaves no part of a file."""
    path = Path(path).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with open(partial, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)
    return path


def write_json(path: str | Path, record: Mapping[str, object]) -> Path:
    """Write strict JSON, with the format's number first. NaN and infinity become null."""
    text = json.dumps(plain({"format": FORMAT, **record}), indent=2, ensure_ascii=False)
    return write_whole(path, text + "\n")


def read_json(path: Path) -> dict[str, Any]:
    """Read what `write_json` wrote."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} ({error}). Give a folder of results.") from error
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise InputError(
            f"{path} is not in heartjax's format {FORMAT}. Upgrade heartjax, or use another folder."
        )
    return record


def plain(value: object) -> Any:
    """Turn arrays, tuples and NumPy numbers into what JSON can hold."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
