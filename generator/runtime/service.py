"""Everything that the server offers, apart from the protocol that carries it."""

from __future__ import annotations

from .calls import Calls
from .errors import SettingsError
from .list_mode import ListMode
from .project import Project
from .resources import Resources
from .search_mode import SearchMode
from .store import MemoryStore, Store


class Service:
    def __init__(self, project: Project, store: Store | None = None) -> None:
        self.catalog, self.settings = project.catalog, project.settings
        searches = self.settings.tool_mode == "search"
        if searches and self.settings.confirm == "client":
            raise SettingsError(
                f"{self.catalog.prefix}CONFIRM=client relies on each tool's markers, which "
                f"{self.catalog.prefix}TOOL_MODE=search doesn't list. Use ask or strict."
            )
        self.calls = Calls(project, store or MemoryStore())
        self.tools = SearchMode(self.calls) if searches else ListMode(self.calls)
        self.resources = Resources(self.calls)
