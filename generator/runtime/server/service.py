"""Everything that the server offers, apart from the protocol that carries it."""

from __future__ import annotations

from ..calls.pipeline import Pipeline
from ..config.project import Project
from ..errors import SettingsError
from ..store import MemoryStore, Store
from .list_mode import ListMode
from .resources import Resources
from .search_mode import SearchMode


class Service:
    """The server's tools and resources, over one pipeline."""

    def __init__(self, project: Project, store: Store | None = None) -> None:
        self.catalog, self.settings = project.catalog, project.settings
        searches = self.settings.tool_mode == "search"
        if searches and self.settings.confirm == "client":
            raise SettingsError(
                f"{self.catalog.prefix}CONFIRM=client relies on each tool's markers, which "
                f"{self.catalog.prefix}TOOL_MODE=search doesn't list. Use ask or strict."
            )
        self.pipeline = Pipeline(project, store or MemoryStore())
        self.tools = SearchMode(self.pipeline) if searches else ListMode(self.pipeline)
        self.resources = Resources(self.pipeline)
