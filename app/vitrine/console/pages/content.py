"""The endpoint's form: what is on display, with a preview beside it."""

import heapq
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from fastapi import Response

from vitrine.console.access import EditorPage
from vitrine.console.draft import Draft
from vitrine.console.endpoint_form import EVERY_TYPE, EndpointForm
from vitrine.console.guard import console_router
from vitrine.console.page import Page
from vitrine.console.pages.endpoints import dataset_among
from vitrine.console.review import review
from vitrine.content.inventory import FieldPath
from vitrine.content.preview import Contents, contents
from vitrine.runtime.errors import BadSetting, Conflict, Unavailable
from vitrine.service.change_preview import ChangePreview
from vitrine.settings.stores.base import Definition
from vitrine.settings.yaml_files import Misconfigured
from vitrine_groq import QueryError

MAX_LISTED_FIELDS = 150  # of each type, the shallowest first
PERSPECTIVES = {
    "published": "Published content",
    "drafts": "Drafts, over what is published",
    "raw": "Every version of everything",
}
_FIELD_NAME = re.compile(r"[\w$@-]+")

router = console_router()


@dataclass(frozen=True)
class TypeChoice:
    name: str
    documents: int
    paths: list[str]


@router.get("/endpoints/{name}")
@router.post("/endpoints/{name}")
async def edit(page: EditorPage) -> Response:
    stored = await page.read_endpoint()
    saved = EndpointForm.of(stored.text)
    if saved is None:
        if page.is_post:
            raise Conflict("This endpoint's YAML has been broken since you opened it. Load the page again.")
        return page.go_to(f"/endpoints/{page.name}/yaml")
    form = saved.as_posted(page) if page.is_post else saved
    if "include" in page.form:
        with suppress(QueryError):  # which the draft reports
            form = replace(form, groq_filter=form.groq_filter.including(page.field("include")))
    # An editor's form may name any source, and the choices would show its types and fields.
    dataset = dataset_among(page, sorted(form.sources if page.is_admin else saved.sources))

    async def choices(change: ChangePreview) -> dict[str, Any]:
        offered = change.preview.contents if change.preview else await _contents(page, dataset, form.perspective)
        return {"choices": _choices(offered, saved, form)}

    return await review(
        page,
        _draft(page, stored, saved, form),
        "content.html",
        "",
        choices,
        form=form,
        has_dataset=dataset is not None or saved.needs_dataset,
        perspectives={saved.perspective: f"The release {saved.perspective}"} | PERSPECTIVES,
    )


def _draft(page: Page, stored: Definition, saved: EndpointForm, form: EndpointForm) -> Draft:
    try:
        return Draft(page, stored, form.written_over(stored.text, saved))
    except BadSetting as fault:
        return Draft(page, stored, stored.text, Misconfigured(f"{page.name}.yaml", 1, str(fault), fault.keys))


async def _contents(page: Page, dataset: str | None, perspective: str) -> Contents:
    """The source's types and fields, or None if it cannot be read: an outage must not stop an editor from saving."""
    with suppress(Unavailable, QueryError):
        if dataset:
            known = perspective if perspective in PERSPECTIVES else "published"
            return await contents(page.gateway.sources[dataset], known, page.revisions)
    return Contents({}, {})


def _choices(offered: Contents, *forms: EndpointForm) -> list[TypeChoice]:
    """Whatever a form has ticked is listed, found in the content or not: a box left out would count as unticked."""
    hidden = {(kind, path) for form in forms for kind, path in form.hidden_fields if kind != EVERY_TYPE}
    ticked = {kind for form in forms for kind in form.groq_filter.types or ()}
    choices = []
    for kind in sorted({*offered.counts, *ticked, *(kind for kind, _ in hidden)}):
        found = filter(_is_worth_listing, offered.paths.get(kind, ()))
        listed = {".".join(path) for path in heapq.nsmallest(MAX_LISTED_FIELDS, found, lambda path: (len(path), path))}
        listed.update(path for of, path in hidden if of == kind)
        paths = sorted(listed, key=lambda path: (path.startswith("_"), path.split(".")))
        choices.append(TypeChoice(kind, offered.counts.get(kind, 0), paths))
    return choices


def _is_worth_listing(path: FieldPath) -> bool:
    structural = path[-1] in ("_id", "_type", "_key", "_ref", "_weak")
    return not structural and all(map(_FIELD_NAME.fullmatch, path))
