"""Strict JSON with a line for each metric, table row and warning."""

import json
from typing import Any

# With an indent, Python would leave its C encoder for one that is ten times slower.
_on_one_line = json.JSONEncoder(allow_nan=False).encode


def as_json(value: Any, margin: str = "") -> str:
    """Give plain data as JSON. Only what holds other lists or objects takes several lines."""
    keyed = isinstance(value, dict)
    items = value.values() if keyed else value if isinstance(value, list) else ()
    if {dict, list}.isdisjoint(map(type, items)):
        return _on_one_line(value)
    inner = margin + "  "
    lines = [as_json(item, inner) for item in items]
    if keyed:
        lines = [f"{_on_one_line(str(key))}: {x}" for key, x in zip(value, lines, strict=True)]
    start, end = "{}" if keyed else "[]"
    return f"{start}\n{inner}" + f",\n{inner}".join(lines) + f"\n{margin}{end}"
