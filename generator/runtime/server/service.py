"""Everything that the server offers, apart from the protocol that carries it."""

from __future__ import annotations

from ..calls.confirmation import ConfirmationChannel
from ..calls.pipeline import Pipeline
from ..catalog.listing import listed
from ..catalog.model import Json
from ..config.project import Project
from ..errors import SettingsError
from ..results.blocks import Result
from ..results.kept import Cipher
from ..store import MemoryStore, Store
from ..values.caller import Caller, RequestContext
from .code_mode import CodeMode
from .list_mode import ListMode
from .resources import Resources
from .search_mode import SearchMode

_MODES: dict[str, type[ListMode | SearchMode]] = {
    "list": ListMode,
    "search": SearchMode,
    "code": CodeMode,
}


class Service:
    """The server's tools and resources, over one pipeline."""

    def __init__(
        self, project: Project, store: Store | None = None, cipher: Cipher | None = None
    ) -> None:
        self.catalog, self.settings = project.catalog, project.settings
        mode = self.settings.tool_mode
        if mode != "list" and self.settings.confirm == "client":
            raise SettingsError(
                f"{self.catalog.prefix}CONFIRM=client relies on each tool's markers, which "
                f"{self.catalog.prefix}TOOL_MODE={mode} doesn't list. Use ask, strict or token."
            )
        self.pipeline = Pipeline(project, store or MemoryStore(), cipher)
        self.tools = _MODES[mode](self.pipeline)
        self.resources = Resources(self.pipeline)
        self._reader = self.pipeline.reader if self.settings.max_result_chars else None

    def list_tools(self, caller: Caller) -> list[Json]:
        return [*self.tools.listing(caller), *([listed(self._reader)] if self._reader else [])]

    async def call_tool(
        self,
        name: str,
        given: dict[str, Json],
        context: RequestContext,
        channel: ConfirmationChannel,
    ) -> Result:
        if self._reader and name == self._reader.name:
            result = await self.pipeline.call(self._reader, given, context)
        else:
            result = await self.tools.call(name, given, context, channel)
        if result.is_error and (tool := self.tools.target(name, given, context.caller)):
            result.sources = result.sources or [tool.name]
        await self.pipeline.presenter.fit(result, context.caller)
        return result
