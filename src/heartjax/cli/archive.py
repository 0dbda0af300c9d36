"""Keep a job's page and tables in one file, so that any output can be written again.

The file holds arrays and one JSON tree, and no pickles. A node of the tree is a plain value, or
a list of a tag and its contents.
"""

import dataclasses
import io
import json
import sys
import zipfile
import zlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from heartjax.files import write_whole
from heartjax.report.page import Chart
from heartjax.report.sections import chart

_UNREADABLE = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
)


def save(path: Path, value: object) -> None:
    packer = _Packer()
    tree = json.dumps(packer.pack(value)).encode()
    arrays: dict[str, Any] = dict(packer.arrays.values())
    buffer = io.BytesIO()
    np.savez_compressed(buffer, tree=np.frombuffer(tree, np.uint8), **arrays)
    write_whole(path, buffer.getvalue())


def load(path: Path) -> Any:
    """Return what was saved, or None if the file is gone, damaged, or of other classes."""
    try:
        with np.load(io.BytesIO(path.read_bytes())) as saved:
            arrays = dict(saved)
        return _unpack(json.loads(arrays["tree"].tobytes()), arrays)
    except _UNREADABLE:
        return None


class _Packer:
    def __init__(self) -> None:
        self.arrays: dict[int, tuple[str, np.ndarray]] = {}  # by id, since charts share their data

    def pack(self, value: Any) -> object:
        if isinstance(value, np.ndarray):
            if value.dtype.hasobject:
                return self._node("objects", value.tolist())
            name, _ = self.arrays.setdefault(id(value), (str(len(self.arrays)), value))
            return ["array", name]
        if isinstance(value, np.number | np.bool_):
            return ["number", value.dtype.name, value.item()]
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, Chart) and isinstance(value.draw, partial):  # as `chart` makes it
            drawn = self._node("chart", value.caption, *value.draw.args)
            return ["named", value.name, drawn] if value.name else drawn
        if fields := _fields(value):
            return self._node("record", type(value).__module__, type(value).__name__, fields)
        if isinstance(value, dict):
            return self._node("dict", *value.items())
        if isinstance(value, list | tuple):
            return self._node("list" if isinstance(value, list) else "tuple", *value)
        if isinstance(value, pd.DataFrame):
            columns = [_cells(column) for _, column in value.items()]
            return self._node("frame", value.index, value.columns, *columns)
        if isinstance(value, pd.Series):
            return self._node("series", value.index, value.name, _cells(value))
        if isinstance(value, pd.Index):
            levels = [_cells(value.get_level_values(at)) for at in range(value.nlevels)]
            return self._node("index", list(value.names), *levels)
        return None if value is pd.NA else str(value)  # such as a label that is a date

    def _node(self, tag: str, *parts: object) -> list[object]:
        return [tag, *map(self.pack, parts)]


def _fields(value: Any) -> dict[str, object] | None:
    if dataclasses.is_dataclass(value):
        names = [each.name for each in dataclasses.fields(value) if each.init]
        return {name: getattr(value, name) for name in names}
    return value._asdict() if isinstance(value, tuple) and hasattr(value, "_asdict") else None


def _cells(column: pd.Series | pd.Index) -> tuple[np.ndarray, str]:
    numpy = isinstance(column.dtype, np.dtype)
    return column.to_numpy(None if numpy else object), str(column.dtype)


def _unpack(node: Any, arrays: dict[str, np.ndarray]) -> Any:
    if not isinstance(node, list):
        return node
    match [node[0], *(_unpack(each, arrays) for each in node[1:])]:
        case ["array", name]:
            return arrays[name]
        case ["objects", cells]:
            return np.array(cells, object)
        case ["number", dtype, number]:
            return np.dtype(dtype).type(number)
        case ["chart", caption, plot, *arguments]:
            return chart(caption, plot, *arguments)
        case ["named", name, drawn]:
            return dataclasses.replace(drawn, name=name)
        case ["record", module, name, fields]:
            return _record_class(module, name)(**fields)
        case ["dict", *pairs]:
            return dict(pairs)
        case ["list", *items]:
            return items
        case ["tuple", *items]:
            return tuple(items)
        case ["frame", index, names, *columns]:
            cells = {at: pd.Series(each, dtype=dtype) for at, (each, dtype) in enumerate(columns)}
            frame = pd.DataFrame(cells, pd.RangeIndex(len(index)))
            return frame.set_axis(index).set_axis(names, axis=1)
        case ["series", index, name, (values, dtype)]:
            return pd.Series(values, index, dtype, name)
        case ["index", [name], level]:
            return pd.Index(*level, name=name)
        case ["index", names, *levels]:
            return pd.MultiIndex.from_arrays([pd.Index(*each) for each in levels], names=names)
    raise ValueError(f"Unknown node {node[0]!r}")


def _record_class(module: str, name: str) -> Any:
    """A file may name only heartjax's own dataclasses and named tuples."""
    kind = vars(sys.modules[module])[name]
    is_record = dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")
    if not (isinstance(kind, type) and is_record and kind.__module__.startswith("heartjax.")):
        raise ValueError(f"{module}.{name} is no record of heartjax's")
    return kind
