"""The stages of a schema, as names for signatures.

raised (`spec.model.RaisedSchema`) -> `ExactSchemas.exact` -> exact -> `publish` -> published
"""

from __future__ import annotations

from typing import TypeAlias

from ..runtime.catalog.model import Schema

ExactSchema: TypeAlias = Schema
"""Plain JSON Schema that validates calls. It refers into `ExactSchemas.definitions`."""
PublishedSchema: TypeAlias = Schema
"""What clients are shown: portable, and without references."""
