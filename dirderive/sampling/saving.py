"""Data files, and the files that the commands `fit` and `simulate` write."""

import io
import json
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from dirderive.errors import InputError
from dirderive.files import read_file

_VERSION = 1


def read_data(path: Path) -> Any:
    """From .npz or JSON. What a command has written counts as its state."""
    if path.suffix.lower() == ".npz":
        return _read_arrays(path)
    try:
        record = json.loads(read_file(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}") from None
    is_saved = isinstance(record, dict) and "version" in record and isinstance(record.get("state"), dict)
    return record["state"] if is_saved else record


def _read_arrays(path: Path) -> dict[str, Any]:
    try:
        with np.lib.npyio.NpzFile(path.expanduser().open("rb"), own_fid=True) as arrays:
            return {name: np.asarray(arrays[name])[()] for name in arrays if name != "version"}
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, BadZipFile, EOFError) as error:
        raise InputError(f"{path} is not an .npz file of plain arrays: {error}") from None


def as_json(state: dict[str, Any], trace: dict[str, Any] | None = None, q: dict[str, Any] | None = None) -> str:
    more = {name: _as_lists(part) for name, part in (("trace", trace), ("q", q)) if part}
    return json.dumps({"version": _VERSION, "state": state, **more}, ensure_ascii=False) + "\n"


def _as_lists(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, dict):
        return {name: _as_lists(part) for name, part in value.items()}
    if isinstance(value, list):
        return [_as_lists(part) for part in value]
    numbers = np.array(value, object)
    numbers[~np.isfinite(value)] = None
    return numbers.tolist()


def as_arrays(state: dict[str, Any]) -> bytes:
    arrays = {}
    for name, value in state.items():
        try:
            arrays[name] = np.array(value)
        except ValueError:
            arrays[name] = np.array(None)
        if arrays[name].dtype == object:
            raise InputError(f"'{name}' has rows of different lengths, or gaps, which .npz cannot hold; write .json")
    content = io.BytesIO()
    np.savez(content, version=_VERSION, **arrays)  # type: ignore[arg-type]
    return content.getvalue()
