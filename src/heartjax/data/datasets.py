"""The named datasets: where each comes from, and what its codes mean."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from heartjax.data.dataset import Dataset
from heartjax.errors import InputError
from heartjax.prepare.groups import row_index

_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases/"
_TIMEOUT_SECONDS = 10
_HEART_COLUMNS = (
    *("age", "sex", "cp", "trestbps", "chol", "fbs", "restecg"),
    *("thalach", "exang", "oldpeak", "slope", "ca", "thal", "num"),
)
_HEART_WORDS = {
    "cp": {1: "typical angina", 2: "atypical angina", 3: "non-anginal pain", 4: "asymptomatic"},
    "restecg": {0: "normal", 1: "ST-T abnormality", 2: "left ventricular hypertrophy"},
    "slope": {1: "upsloping", 2: "flat", 3: "downsloping"},
    "thal": {3: "normal", 6: "fixed defect", 7: "reversible defect"},
}


class DatasetUnavailable(InputError):
    """A named dataset is not on this computer and cannot be downloaded."""


@dataclass(frozen=True)
class NamedDataset:
    """Where a named dataset's file is, and the columns to leave out of it, with the reason."""

    address: str = ""
    sha256: str = ""
    leaks: tuple[tuple[str, str], ...] = ()


DATASETS = {
    "cleveland": NamedDataset(),
    "heart_failure": NamedDataset(
        "00519/heart_failure_clinical_records_dataset.csv",
        "9c73cea7468ff5d517801ec050fe9993da5912fce4b56f296f8df3b38dd75912",
        leaks=(("time", "follow-up time leaks the outcome"),),
    ),
    "hungarian": NamedDataset(
        "heart-disease/processed.hungarian.data",
        "d1ad108f785768cd3d7e82dc522e6f5a61eea93cccfb3a46ee8076f73fc3d796",
    ),
    "switzerland": NamedDataset(
        "heart-disease/processed.switzerland.data",
        "834a405ccf5b66ab4056bb77794adc8df0b7125186454c0a1d002d33c6c3b314",
    ),
    "va": NamedDataset(
        "heart-disease/processed.va.data",
        "e7c93d8d0d2acdadfa4c5e8de768e2191e7f618b952e29623f1f0d5949ff6b8f",
    ),
}


def read_named(name: str) -> pd.DataFrame:
    """Return a named dataset's whole table, with the label last.

    Raises:
        DatasetUnavailable: If its file is neither on this computer nor downloadable.
    """
    if name == "heart_failure":
        return pd.read_csv(_fetch(name))
    if name == "cleveland":
        table = pd.read_csv(Path(__file__).with_name("cleveland.csv"))
    else:
        table = pd.read_csv(_fetch(name), names=_HEART_COLUMNS, na_values="?")
        table["chol"] = table["chol"].where(table["chol"] != 0)
        for column, words in _HEART_WORDS.items():
            table[column] = table[column].map(words)
    table["num"] = (table["num"] > 0).astype("int64")
    # The four hospitals share dtypes, whichever cells each one lacks.
    kinds = {name: pd.CategoricalDtype(sorted(w.values())) for name, w in _HEART_WORDS.items()}
    return table.astype(dict.fromkeys(_HEART_COLUMNS[:-1], "float64") | kinds)


def paper_features(data: Dataset) -> Dataset:
    """Return a UCI heart disease table as Ay et al. (2023) used it.

    That is its complete rows, with `restecg` as its UCI code. On Cleveland,
    `Preparation(one_hot=["cp", "slope", "thal"])` then gives 297 rows and 20 features.
    """
    return complete_rows(uci_codes(data, ["restecg"]))


def uci_codes(data: Dataset, columns: Iterable[str] = tuple(_HEART_WORDS)) -> Dataset:
    """Replace the words in a UCI heart disease table with UCI's numbers."""
    codes = {name: {word: code for code, word in _HEART_WORDS[name].items()} for name in columns}
    coded = {name: data.X[name].map(codes[name]).astype("float64") for name in codes}
    return replace(data, X=data.X.assign(**coded))


def complete_rows(data: Dataset) -> Dataset:
    """Keep the rows with no missing cell."""
    complete = data.X.notna().all(axis=1).to_numpy()
    groups = None if data.groups is None else data.groups[complete]
    index = row_index(complete.sum(), groups)
    return replace(
        data,
        X=data.X[complete].set_axis(index),
        y=data.y[complete].set_axis(index),
        groups=groups,
        notes=(*data.notes, f"Kept the {complete.sum()} complete rows."),
    )


def _fetch(name: str) -> Path:
    entry = DATASETS[name]
    file_name = entry.address.rpartition("/")[2]
    folder = os.environ.get("HEARTJAX_DATA")
    if folder and (local := Path(folder).expanduser() / file_name).is_file():
        if hashlib.sha256(local.read_bytes()).hexdigest() != entry.sha256:
            raise DatasetUnavailable(
                f"{local} is not UCI's file: its SHA-256 differs. Replace it with "
                f"{_UCI}{entry.address}, or load it by its path."
            )
        return local

    import pooch

    cache = pooch.os_cache("heartjax")
    try:
        found = pooch.retrieve(
            _UCI + entry.address,
            known_hash=f"sha256:{entry.sha256}",
            fname=file_name,
            path=cache,
            downloader=pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS),
        )
    except (OSError, ValueError) as error:
        raise DatasetUnavailable(
            f"Could not download dataset {name!r} ({type(error).__name__}). Get "
            f"{_UCI}{entry.address} and put it, as {file_name}, in {folder or cache} "
            "or in any folder that the HEARTJAX_DATA environment variable names."
        ) from error
    return Path(found)
