"""The report's JSON Schema, generated from the model.

To publish it again: python -m varspec.report.schema > docs/report.schema.json
"""

from __future__ import annotations

import ast
import inspect
import itertools
import json
from collections.abc import Iterator
from typing import Any

import msgspec

from varspec import results


def schema() -> dict[str, Any]:
    generated = msgspec.json.schema(results.Report)
    definitions = generated["$defs"]
    for owner, field, description in _field_docstrings():
        if field in (properties := definitions.get(owner, {}).get("properties", {})):
            properties[field] = {**properties[field], "description": description}
    definitions["Report"]["properties"]["schema_version"]["const"] = results.SCHEMA_VERSION
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"varspec report, schema version {results.SCHEMA_VERSION}",
        **generated,
    }


def _field_docstrings() -> Iterator[tuple[str, str, str]]:
    """Python keeps no string that follows a field, so they are read from the source."""
    for node in ast.parse(inspect.getsource(results)).body:
        if isinstance(node, ast.ClassDef):
            for pair in itertools.pairwise(node.body):
                match pair:
                    case ast.AnnAssign(ast.Name(field)), ast.Expr(ast.Constant(str(text))):
                        yield node.name, field, " ".join(text.split())


if __name__ == "__main__":
    print(json.dumps(schema(), indent=2))
