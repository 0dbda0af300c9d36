"""A sweep's folder: `sweep.json` lists the searches, and `searches/` holds each finished one."""

import contextlib
import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from heartjax.engine.front import Front
from heartjax.engine.provenance import current_provenance, other_provenance
from heartjax.engine.result import SearchResult
from heartjax.errors import InputError
from heartjax.files import plain, read_json, write_json, write_whole
from heartjax.locks import locked, require_writable

Description = dict[str, Any]  # all that decides a search's result

INDEX = "sweep.json"
_SEARCHES = "searches"
_IN_WORDS = {
    "problem": "its data or model",
    "model_code": "the model's code or settings",
    "scorer_code": "the scorer's code or settings",
    "optimizer_code": "the optimizer's code",
}
_FACTS = ("dataset", "optimizer", "population", "metric", "optimum", "base_table")
_ARRAYS = ("masks", "fitness", "curves", "evaluations", "spent", "test_scores")


class Store:
    """Saves and finds search results by a hash of their data, settings, code and provenance."""

    def __init__(self, folder: str | Path):
        self._folder = Path(folder).expanduser()

    @contextlib.contextmanager
    def claimed(self, descriptions: list[Description]) -> Iterator[list[str]]:
        """`claim` the folder, and keep other sweeps out of it until the block ends."""
        searches = self._checked(descriptions)
        if self.finished() and self.searches() == searches:  # a read-only folder will do
            yield list(searches)
            return
        with locked(self._folder, "sweep"):
            yield self.claim(descriptions)

    def claim(self, descriptions: list[Description]) -> list[str]:
        """Record the searches that belong here, and return their keys.

        Raises:
            InputError: If the folder holds a search that is not among them, or is read-only.
        """
        searches = self._checked(descriptions)
        require_writable(self._folder)
        if (self._folder / _SEARCHES).exists():
            require_writable(self._folder / _SEARCHES)
        write_json(self._folder / INDEX, {"searches": searches})
        return list(searches)

    def finished(self) -> bool:
        """Whether the folder lists searches, and holds them all."""
        return bool(held := self.held()) and len(held) == len(self.searches())

    def held(self) -> dict[str, Description]:
        """The searches that have finished."""
        listed = self.searches() if os.path.exists(self._folder / INDEX) else {}
        return {key: each for key, each in listed.items() if self._path(key).exists()}

    def searches(self) -> dict[str, Description]:
        return read_json(self._folder / INDEX)["searches"]

    def results(self) -> list[tuple[Description, SearchResult]]:
        """Load the searches that have finished."""
        return [(each, result) for key, each in self.held().items() if (result := self.load(key))]

    def save(self, key: str, result: SearchResult) -> None:
        facts = {name: getattr(result, name) for name in (*_FACTS, "feature_names")}
        arrays = {name: getattr(result, name) for name in _ARRAYS}
        arrays |= {"front_masks": result.front.masks, "front_fitness": result.front.fitness}
        arrays["facts"] = json.dumps(plain(facts))
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **{name: a for name, a in arrays.items() if a is not None})
        write_whole(self._path(key), buffer.getvalue())

    def load(self, key: str) -> SearchResult | None:
        """Return the saved result, or None if that search has not finished."""
        if not self._path(key).exists():
            return None
        try:
            with np.load(io.BytesIO(self._path(key).read_bytes())) as saved:
                facts = json.loads(saved["facts"].item())
                names = facts.pop("feature_names")
                front = Front(saved["front_masks"], saved["front_fitness"], names)
                return SearchResult(**facts, **{n: saved.get(n) for n in _ARRAYS}, front=front)
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(
                f"{self._path(key)} is damaged. Delete it, and that search will run again."
            ) from error

    def _path(self, key: str) -> Path:
        return self._folder / _SEARCHES / f"{Path(key).name}.npz"

    def _checked(self, descriptions: list[Description]) -> dict[str, Description]:
        """Return the searches by key, if every search in the folder is among them."""
        provenance = current_provenance()
        wanted = [plain(each | provenance) for each in descriptions]
        searches = {joblib.hash(json.dumps(each)): each for each in wanted}
        for key, earlier in self.held().items():
            if key in searches:
                continue
            if cause := other_provenance(earlier, provenance):
                raise InputError(f"{self._folder} holds results from {cause}. Use a new folder.")
            raise InputError(
                f"{self._folder} holds results of another sweep, which differs in "
                f"{_difference(earlier, wanted)}. Use a new folder."
            )
        return searches


def _difference(earlier: Description, current: list[Description]) -> str:
    differences = ([name for name in each if each[name] != earlier.get(name)] for each in current)
    names = min(differences, key=len)
    if {"model_code", "scorer_code"} & set(names):  # the problem's hash includes them
        names = [name for name in names if name != "problem"]
    return ", ".join(_IN_WORDS.get(name, name) for name in names)
