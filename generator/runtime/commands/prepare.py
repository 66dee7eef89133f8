"""The `prepare` command, which leaves search mode nothing to fetch or embed when it starts."""

from __future__ import annotations

from ..config.project import Project
from ..search.meaning import MeaningIndex


def prepare(project: Project) -> None:
    catalog, model = project.catalog, project.settings.search_model
    if model == "off":
        print(f"{catalog.prefix}SEARCH_MODEL is off, so there is nothing to prepare.")
        return
    tools = [tool for tool in project.tools if not tool.internal]
    embedded, path = MeaningIndex(tools, model, catalog.command).wait_until_saved()
    print(
        f"Search is ready. Tools: {len(tools)}. Texts newly embedded: {embedded}. Vectors: {path}"
    )
