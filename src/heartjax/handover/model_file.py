"""Write and read `model.skops`.

It is a skops archive of the `Predictor`, with one JSON file added. That file can be read when the
model cannot, and holds the versions, the `Form`, and some invented rows with their predictions.
"""

import hashlib
import importlib.metadata
import io
import json
import os
import warnings
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import InconsistentVersionWarning

from heartjax.data.table import as_list
from heartjax.errors import InputError
from heartjax.files import FORMAT, plain, read_json
from heartjax.handover.columns import invented_values, table_of
from heartjax.handover.form import Form
from heartjax.handover.saved import SavedModel
from heartjax.handover.trusted import TRUSTED
from heartjax.hints import Values

MODEL_FILE = "model.skops"
_ABOUT = "heartjax.json"
_LIBRARIES = ("heartjax", "scikit-learn", "skops", "numpy")
_PROBES = 16
_TOLERANCE = 1e-6  # of the largest output
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError)
_RETRAIN = "run task=select again, in a new output folder"


def model_bytes(model: SavedModel) -> tuple[bytes, list[str]]:
    """Return the file's content, and the types in it that a reader will have to trust.

    Raises:
        Exception: Whatever skops raises for a model that it cannot save or load back.
    """
    import skops.io  # which imports all of scikit-learn

    probes = invented_values(model.form.columns, _PROBES)
    about = {
        "format": FORMAT,
        "versions": _installed(),
        "threshold": model.threshold,
        "metric": model.metric,
        "form": asdict(model.form),
        "probes": probes,
        "outputs": _outputs(model, probes),
    }
    buffer = io.BytesIO(skops.io.dumps(model.predictor, compression=zipfile.ZIP_DEFLATED))
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_ABOUT, json.dumps(plain(about)))
    content = buffer.getvalue()
    own = _untrusted(content)  # the types of an object that this process already holds
    if not _predicts_as_saved(_unpacked(content, plain(about), own), plain(about)):
        raise ValueError("it predicts differently once loaded")
    return content, own


def load_model(path: str | os.PathLike[str], trust: Values | None = ()) -> SavedModel:
    """Load the model that `task=select` saved, and check that it still predicts the same.

    Args:
        path: The job's folder, or its `model.skops`.
        trust: Further types that the file may hold, as `module.Class`. Loading runs their code.

    Raises:
        InputError: If the installed libraries cannot load it. The message says what to do.
    """
    file = model_file(path)
    content = file.read_bytes()
    about = _about(file, content)
    trusted = [str(name) for name in as_list(trust)]
    try:
        strangers = [name for name in _untrusted(content) if name not in trusted]
        model = None if strangers else _unpacked(content, about, trusted)
        same = model is not None and _predicts_as_saved(model, about)
    except Exception as error:  # another version of a library can fail in any way
        cause = f"cannot be loaded ({type(error).__name__}: {' '.join(str(error).split())})"
        raise InputError(f"The model in {file} {cause}. {_cure(about, trusted)}") from error
    if model is None:
        versions = f" Otherwise: {_cure(about, [])}" if about["versions"] != _installed() else ""
        raise InputError(
            f"The model in {file} holds types that heartjax does not load by itself, since "
            "loading runs their code. If you know them and trust the file's source, set "
            f"'trust=[{','.join([*trusted, *strangers])}]'.{versions}"
        )
    if not same:
        raise InputError(
            f"The model in {file} no longer predicts what it did when it was saved. "
            f"{_cure(about, trusted)}"
        )
    return model


def model_file(path: str | os.PathLike[str]) -> Path:
    """Return the file that a path stands for, or say why there is none."""
    given = Path(path).expanduser()
    file = given / MODEL_FILE if given.is_dir() else given
    if file.is_file():
        return file
    folder = file.parent
    if (folder / "result.json").is_file() and file.name == MODEL_FILE:
        raise InputError(f"{folder} holds no model. {_why_none(read_json(folder / 'result.json'))}")
    below = sorted(given.glob(f"*/{MODEL_FILE}")) + sorted(given.glob(f"*/*/{MODEL_FILE}"))
    example = f", such as {below[-1].parent}" if below else ""
    raise InputError(
        f"There is no model at {given}. Give the output folder of a finished task=select{example}."
    )


def model_digest(file: Path) -> str:
    """Hash what a model predicts. The file's bytes differ each time that the model is saved."""
    return hashlib.sha256(json.dumps(_about(file, file.read_bytes())).encode()).hexdigest()


def _why_none(result: dict[str, Any]) -> str:
    if (task := result.get("settings", {}).get("task")) != "select":
        return f"It is of task={task}, and only task=select saves one. Run that."
    if MODEL_FILE in result.get("outputs", []):
        return f"Its {MODEL_FILE} is gone: the same task=select on that folder restores it."
    release = result.get("versions", {}).get("heartjax")
    return f"heartjax {release} did not save this job's model: {_RETRAIN}."


def _about(file: Path, content: bytes) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if archive.testzip() is not None:
                raise zipfile.BadZipFile
            about = json.loads(archive.read(_ABOUT)) if _ABOUT in archive.namelist() else None
    except _DAMAGE as error:
        raise InputError(
            f"{file} is damaged, or is no model file. Copy {MODEL_FILE} again, or delete it and "
            "run the same task=select on its folder."
        ) from error
    if not isinstance(about, dict) or not isinstance(about.get("versions"), dict):
        raise InputError(f"{file} was not saved by heartjax. Give the {MODEL_FILE} of task=select.")
    if about.get("format") != FORMAT:
        raise InputError(
            f"{file} is in a later format, from heartjax {about['versions'].get('heartjax')}. "
            "Upgrade heartjax to that version."
        )
    return about


def _untrusted(content: bytes) -> list[str]:
    import skops.io

    return [name for name in skops.io.get_untrusted_types(data=content) if name not in TRUSTED]


def _unpacked(content: bytes, about: dict[str, Any], trusted: list[str]) -> SavedModel:
    import skops.io

    # The invented rows show whether another version matters.
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        predictor = skops.io.loads(content, trusted=[*TRUSTED, *trusted])
    return SavedModel(predictor, Form.from_dict(about["form"]), about["threshold"], about["metric"])


def _outputs(model: SavedModel, probes: list[list[Any]]) -> np.ndarray:
    predictor, rows = model.predictor, table_of(model.form.columns, probes)
    for method in ("predict_proba", "decision_function"):
        if hasattr(predictor, method):
            return getattr(predictor, method)(rows)
    predicted = predictor.predict(rows)
    return np.searchsorted(predictor.classes_, predicted) if is_classifier(predictor) else predicted


def _predicts_as_saved(model: SavedModel, about: dict[str, Any]) -> bool:
    now, before = _outputs(model, about["probes"]), np.array(about["outputs"], dtype=float)
    margin = _TOLERANCE * np.abs(np.nan_to_num(before)).max()
    return now.shape == before.shape and np.allclose(now, before, 0, margin, equal_nan=True)


def _installed() -> dict[str, str]:
    return {name: importlib.metadata.version(name) for name in _LIBRARIES}


def _cure(about: dict[str, Any], trusted: list[str]) -> str:
    saved, cures = about["versions"], []
    if other := [name for name, now in _installed().items() if saved.get(name, now) != now]:
        pins = " ".join(f"{name}=={saved[name]}" for name in other)
        cures.append(f"Install the versions that saved it (pip install {pins}).")
    if trusted:
        cures.append(f"Make {', '.join(trusted)} importable, with the code that it had then.")
    return " ".join([*cures, f"{'Or else' if cures else 'To replace it,'} {_RETRAIN}."])
