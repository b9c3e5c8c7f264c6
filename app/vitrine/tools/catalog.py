"""Which tools an endpoint has."""

from typing import Any

from vitrine.runtime.errors import BadSetting
from vitrine.settings.endpoint import Endpoint
from vitrine.tools import (
    array_field_reader,
    fetch,
    groq_query,
    initial_context,
    knowledge_read,
    knowledge_search,
    schema_explorer,
    search,
)
from vitrine.tools.saved_queries import saved_query_tool
from vitrine.tools.tool import Tool

DATASET_TOOLS: tuple[Tool[Any], ...] = (schema_explorer.TOOL, groq_query.TOOL, array_field_reader.TOOL)
KNOWLEDGE_TOOLS: tuple[Tool[Any], ...] = (knowledge_search.TOOL, knowledge_read.TOOL)
BUILT_IN: tuple[Tool[Any], ...] = (initial_context.TOOL, *DATASET_TOOLS, *KNOWLEDGE_TOOLS)
DOCUMENT_TOOLS: tuple[Tool[Any], ...] = (search.TOOL, fetch.TOOL)  # a saved query may take the place of one


def tools_for(endpoint: Endpoint, *, dataset: bool, knowledge_bases: bool) -> dict[str, Tool[Any]]:
    """The tools that these kinds of source support, saved queries included. Raises BadSetting for a clash of names."""
    saved = endpoint.settings.saved_queries
    for tool in BUILT_IN:
        if tool.name in saved:
            raise BadSetting(f"{tool.name} is a built-in tool; choose another name", "savedQueries", tool.name)
    tools: list[Tool[Any]] = [initial_context.TOOL]
    if dataset:
        tools += [*DATASET_TOOLS, *(saved_query_tool(name, query) for name, query in saved.items())]
    if knowledge_bases:
        tools += KNOWLEDGE_TOOLS
    tools += [tool for tool in DOCUMENT_TOOLS if not (dataset and tool.name in saved)]
    return {tool.name: tool for tool in tools}
