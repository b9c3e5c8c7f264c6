"""An editor's saved queries, each as a tool with typed arguments."""

from typing import Any

from pydantic import BaseModel, Field, FiniteFloat, create_model

from vitrine.settings.endpoint import SavedQuery
from vitrine.tools import groq_query
from vitrine.tools.tool import Answer, Context, Tool

TYPES: dict[str, Any] = {
    "string": str,
    "number": FiniteFloat,
    "integer": int,
    "boolean": bool,
    "array": list[Any],
    "object": dict[str, Any],
}


def saved_query_tool(name: str, saved: SavedQuery) -> Tool[Any]:
    # The editor's names are aliases, so that none can clash with an attribute of the model.
    fields: dict[str, Any] = {
        f"param_{param}": (TYPES[kind], Field(alias=param)) for param, kind in saved.params.items()
    }
    paging = groq_query.PagedArguments.model_fields["offset"].description
    fields["offset"] = (
        int,
        Field(0, ge=0, alias="_offset" if "offset" in saved.params else "offset", description=paging),
    )

    async def run(context: Context, arguments: BaseModel) -> Answer:
        given = vars(arguments)
        params = {param: given[f"param_{param}"] for param in saved.params}
        return await groq_query.answer(context, saved.query, params, given["offset"])

    title = name.replace("_", " ").replace("-", " ").capitalize()
    return Tool(name, saved.description, create_model("Arguments", **fields), run, title=title)
