"""The rows of a Parquet file, with the values that JSON would have."""

import json
from typing import Any

from doxa.simulator.support.errors import InputError


def parquet_rows(data: bytes, name: str) -> list[dict[str, Any]]:
    import pyarrow.parquet  # Slow to import, and `--help` imports this module.

    try:
        table = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data)).read(use_threads=False)
        rows: list[dict[str, Any]] = _as_json(table.to_pylist(maps_as_pydicts="strict"))
        classes = _classes(table.schema.metadata or {})
    except (pyarrow.ArrowException, OSError, ValueError, KeyError):
        raise InputError(f"{name} is no readable Parquet file. Download or export it again.") from None
    return [
        row | {column: names.get(row[column]) for column, names in classes.items() if column in row} for row in rows
    ]


def _classes(metadata: dict[bytes, bytes]) -> dict[str, dict[int, str]]:
    """Hugging Face stores a class as a number, with the names apart. Names that are numbers would only add doubt."""
    features = json.loads(metadata.get(b"huggingface", b"{}")).get("info", {}).get("features", {})
    return {
        column: dict(enumerate(feature["names"]))
        for column, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        if not all(map(str.isdecimal, feature["names"]))
    }


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_json, value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if value is None or value != value:
        return None
    return value if isinstance(value, str | int | float) else str(value)
