"""A sweep's folder: `sweep.json` lists the searches, and `searches/` holds what each has found."""

import contextlib
import io
import json
import os
import zipfile
import zlib
from collections.abc import Container, Iterator, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from heartjax.engine import growth
from heartjax.engine.front import Front
from heartjax.engine.growth import Description
from heartjax.engine.pareto import ParetoFronts
from heartjax.engine.provenance import current_provenance, other_provenance
from heartjax.engine.result import SearchResult
from heartjax.errors import InputError
from heartjax.files import plain, read_json, write_json, write_whole
from heartjax.locks import locked, require_writable

INDEX = "sweep.json"
_SEARCHES = "searches"
_FACTS = ("dataset", "optimizer", "population", "metric", "optimum", "base_table", "settings")
_ARRAYS = ("masks", "fitness", "curves", "evaluations", "spent")
_OPTIONAL = ("test_scores", "positions", "seconds", "diversity", "splits", "optima", "offered")
_PARETO, _MEASURE = "pareto_", "measure_"


class Store:
    """Saves and finds search results by their data, settings, code and provenance."""

    def __init__(self, folder: str | Path):
        self._folder = Path(folder).expanduser()
        self.writable = False  # until the folder is claimed for work

    @contextlib.contextmanager
    def claimed(self, descriptions: list[Description]) -> Iterator[list[str]]:
        """Add a sweep's searches, yield their keys, and keep other sweeps out meanwhile.

        Searches that the folder holds stay, whether or not they are among them.

        Raises:
            InputError: If one conflicts with them, or the folder is read-only and lacks some.
        """
        keys, searches = self._grown(descriptions)
        if self.finished() and self.searches() == searches:  # a read-only folder will do
            yield keys
            return
        with locked(self._folder, "sweep"):
            keys, searches = self._grown(descriptions)
            self._list(searches)
            yield keys

    def claim(self, descriptions: list[Description]) -> list[str]:
        """Record the only searches that belong here, and return their keys.

        Raises:
            InputError: If the folder holds a search that is not among them, or is read-only.
        """
        wanted, held = self._with_provenance(descriptions)
        searches = {_key(each): each for each in wanted}
        for earlier in (each for key, each in held.items() if key not in searches):
            raise self._refusal(min((growth.differences(earlier, w, w) for w in wanted), key=len))
        self._list(searches)
        return list(searches)

    def finished(self) -> bool:
        """Whether the folder lists searches, and holds all their repeats."""
        listed = self.searches()
        return bool(listed) and all(self.repeats(key) >= listed[key]["repeats"] for key in listed)

    def held(self) -> dict[str, Description]:
        """The searches that have a result, by key. `repeats(key)` tells how far each has come."""
        return {key: each for key, each in self.searches().items() if self._path(key).exists()}

    def searches(self) -> dict[str, Description]:
        """The searches that the folder lists, by key."""
        index = self._folder / INDEX
        return read_json(index)["searches"] if os.path.exists(index) else {}

    def repeats(self, key: str) -> int:
        """How many repeats of a search are saved."""
        if not self._path(key).exists():
            return 0
        with self._opened(key) as saved:
            return len(saved["fitness"])

    def results(self) -> list[tuple[Description, SearchResult]]:
        """Load every search that has a result."""
        return [
            (each, replace(result, dataset=each.get("dataset", result.dataset)))
            for key, each in self.held().items()
            if (result := self.load(key))
        ]

    def save(self, key: str, result: SearchResult) -> None:
        facts = {name: getattr(result, name) for name in (*_FACTS, "feature_names")}
        arrays = {name: getattr(result, name) for name in (*_ARRAYS, *_OPTIONAL)}
        arrays |= {"front_masks": result.front.masks, "front_fitness": result.front.fitness}
        arrays |= {_MEASURE + name: each for name, each in result.test_measures.items()}
        if result.pareto is not None:
            arrays |= {
                _PARETO + f.name: getattr(result.pareto, f.name) for f in fields(ParetoFronts)
            }
        arrays["facts"] = json.dumps(plain(facts))
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **{name: a for name, a in arrays.items() if a is not None})
        write_whole(self._path(key), buffer.getvalue())

    def load(self, key: str) -> SearchResult | None:
        """Return the saved repeats, or None if there are none."""
        if not self._path(key).exists():
            return None
        with self._opened(key) as saved:
            facts = json.loads(saved["facts"].item())
            front = Front(saved["front_masks"], saved["front_fitness"], facts.pop("feature_names"))
            pareto = _prefixed(saved, _PARETO)
            return SearchResult(
                **facts,
                **{name: saved[name] for name in _ARRAYS},
                **{name: saved[name] for name in _OPTIONAL if name in saved},
                front=front,
                pareto=ParetoFronts(**pareto) if pareto else None,
                test_measures=_prefixed(saved, _MEASURE),
            )

    @contextlib.contextmanager
    def _opened(self, key: str) -> Iterator[Any]:
        try:
            with np.load(io.BytesIO(self._path(key).read_bytes())) as saved:
                yield saved
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(
                f"{self._path(key)} is damaged. Delete it, and that search will run again."
            ) from error

    def _path(self, key: str) -> Path:
        return self._folder / _SEARCHES / f"{Path(key).name}.npz"

    def _list(self, searches: dict[str, Description]) -> None:
        require_writable(self._folder)
        if (self._folder / _SEARCHES).exists():
            require_writable(self._folder / _SEARCHES)
        write_json(self._folder / INDEX, {"searches": searches})
        self.writable = True

    def _with_provenance(
        self, descriptions: list[Description]
    ) -> tuple[list[Description], dict[str, Description]]:
        """Return the descriptions as they are saved, and the held ones, which must share it."""
        provenance, held = current_provenance(), self.held()
        for earlier in held.values():
            if cause := other_provenance(earlier, provenance):
                raise InputError(f"{self._folder} holds results from {cause}. Use a new folder.")
        return [plain(each | provenance) for each in descriptions], held

    def _grown(self, descriptions: list[Description]) -> tuple[list[str], dict[str, Description]]:
        """Return the keys of these searches, and all that the folder lists with them."""
        wanted, held = self._with_provenance(descriptions)
        renames = growth.renumbered(held.values(), wanted)
        for key, earlier in held.items():
            earlier["repeats"] = self.repeats(key)
            if earlier.get("dataset") in renames:
                earlier["dataset"] = renames[earlier["dataset"]]
            for names in filter(None, (growth.conflicts(earlier, each) for each in wanted)):
                raise self._refusal(names)
        slots, own = {growth.slot(each): key for key, each in held.items()}, {}
        for each in wanted:
            if found := slots.get(growth.slot(each)):
                own[found] = each | {"repeats": max(each["repeats"], held[found]["repeats"])}
            else:
                own[_key(each | {"repeats": None}, taken=held)] = each
        return list(own), own if held.keys() <= own.keys() else held | own

    def _refusal(self, names: list[str]) -> InputError:
        return InputError(
            f"{self._folder} holds results of another sweep, which differs in "
            f"{growth.in_words(names)}. Use a new folder."
        )


def _key(description: Description, taken: Container[str] = ()) -> str:
    key = joblib.hash(json.dumps(description))
    while key in taken:  # by a search that has been renamed since
        key = joblib.hash(key)
    return key


def _prefixed(saved: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): saved[name] for name in saved if name.startswith(prefix)}
