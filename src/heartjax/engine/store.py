"""A sweep's folder: `sweep.json` lists the searches, and `searches/` holds each finished one."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from heartjax.engine.front import Front
from heartjax.engine.result import SearchResult
from heartjax.errors import InputError
from heartjax.files import plain, read_json, write_json, write_whole

INDEX = "sweep.json"
_FACTS = ("dataset", "optimizer", "population", "metric", "optimum")
_ARRAYS = ("masks", "fitness", "curves", "evaluations", "spent", "test_scores")


class Store:
    """Saves and finds search results by a hash of their data and settings."""

    def __init__(self, folder: str | Path):
        self._folder = Path(folder).expanduser()

    def claim(self, descriptions: list[dict[str, Any]]) -> list[str]:
        """Record the searches that belong here, and return their keys.

        Raises:
            InputError: If the folder lists a search that is not among them.
        """
        searches = {joblib.hash(json.dumps(plain(each))): plain(each) for each in descriptions}
        if (self._folder / INDEX).exists():
            for key, earlier in self.searches().items():
                if key not in searches and self._path(key).exists():
                    raise InputError(
                        f"{self._folder} holds results of another sweep, which differs in "
                        f"{_difference(earlier, list(searches.values()))}. Use a new folder."
                    )
        write_json(self._folder / INDEX, {"searches": searches})
        return list(searches)

    def searches(self) -> dict[str, dict[str, Any]]:
        return read_json(self._folder / INDEX)["searches"]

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
        return self._folder / "searches" / f"{Path(key).name}.npz"


def _difference(earlier: dict[str, Any], current: list[dict[str, Any]]) -> str:
    differences = ([name for name in each if each[name] != earlier.get(name)] for each in current)
    fewest = min(differences, key=len)
    return ", ".join(fewest).replace("problem", "its data or model")
