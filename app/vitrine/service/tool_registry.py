"""The tools that a caller is offered: what the sources support, narrowed by the endpoint and then by the URL."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from vitrine.auth.authorization import Grant
from vitrine.jobs.tools import JOB_TOOLS
from vitrine.mcp.service import InvalidParams
from vitrine.runtime.errors import BadSetting
from vitrine.settings.endpoint import Endpoint
from vitrine.tools.catalog import tools_for
from vitrine.tools.tool import Signature

ToolSet = Mapping[str, Signature[Any]]


def _supported(endpoint: Endpoint, dataset: bool, knowledge_bases: bool) -> ToolSet:
    for name in sorted(JOB_TOOLS.keys() & endpoint.settings.saved_queries):
        raise BadSetting(f"{name} is the name of a job tool; choose another", "savedQueries", name)
    tools = tools_for(endpoint, dataset=dataset, knowledge_bases=knowledge_bases)
    return {**tools, **JOB_TOOLS} if dataset and endpoint.settings.exports else tools


@lru_cache(1024)
def _offered(endpoint: Endpoint, dataset: bool, knowledge_bases: bool) -> ToolSet:
    """Raises BadSetting where the endpoint lists a tool that it cannot have."""
    supported = _supported(endpoint, dataset, knowledge_bases)
    listed = endpoint.settings.tools
    if listed is None:
        return supported
    possible = _supported(endpoint, endpoint.dataset is not None, bool(endpoint.knowledge_bases))
    for name in listed:
        if name in JOB_TOOLS and name not in possible:
            raise BadSetting(f"{name} needs `exports: true`", "tools")
        if name not in possible:
            raise BadSetting(f"this endpoint cannot have {name}; it can have {', '.join(possible)}", "tools")
    # Saved queries and job tools are offered without being listed in `tools`. If it lists job tools, only those are.
    wanted = {*listed, *(endpoint.settings.saved_queries if dataset else ()), *(JOB_TOOLS.keys() & listed or JOB_TOOLS)}
    return {name: tool for name, tool in supported.items() if name in wanted}


def endpoint_tools(endpoint: Endpoint) -> ToolSet:
    """The endpoint's tools, before a URL's `tools` parameter narrows them."""
    return _offered(endpoint, endpoint.dataset is not None, bool(endpoint.knowledge_bases))


def granted_tools(grant: Grant) -> ToolSet:
    offered = _offered(grant.endpoint, grant.dataset is not None, bool(grant.knowledge_bases))
    if "tools" not in grant.parameters:
        return offered
    asked = {name.strip() for name in grant.parameters["tools"].split(",")}
    if not asked <= offered.keys():
        raise InvalidParams(f"The URL's tools must be among this endpoint's: {', '.join(offered)}.")
    return {name: tool for name, tool in offered.items() if name in asked}
