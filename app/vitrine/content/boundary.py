"""The boundary: the five steps that make a View of stored documents. Each sees only what the step before left."""

from collections.abc import Mapping
from datetime import datetime

from vitrine.content.view import Scope
from vitrine_groq import Dataset, Document

SECRET_IDS = ("_.", "secrets.")
SECRET_TYPES = ("system.", "sanity.previewUrl", "sanity.vercelProtectionBypass")
UNPUBLISHED_IDS = ("drafts.", "versions.")


def published_id(stored_id: str) -> str:
    """The id that `drafts.ID` or `versions.RELEASE.ID` has once it is published."""
    if not stored_id.startswith(UNPUBLISHED_IDS):
        return stored_id
    return stored_id.split(".", 1 if stored_id.startswith("drafts.") else 2)[-1]


def shown_id(stored_id: str, perspective: str) -> str:
    """The id under which a perspective would show a stored document."""
    return stored_id if perspective == "raw" else published_id(stored_id)


def shown(stored: Mapping[str, Document], perspective: str, document_id: str) -> Document | None:
    """Steps 1 and 2: the document that a perspective has under an id, unless it is one of the CMS's secrets."""
    document = _in_perspective(stored, perspective, document_id)
    if document is None or published_id(document_id).startswith(SECRET_IDS):
        return None
    return None if str(document.get("_type")).startswith(SECRET_TYPES) else document


def _in_perspective(stored: Mapping[str, Document], perspective: str, document_id: str) -> Document | None:
    if perspective == "raw":
        return stored.get(document_id)
    if document_id.startswith(UNPUBLISHED_IDS):
        return None
    if perspective == "published":
        return stored.get(document_id)
    original_id = f"drafts.{document_id}" if perspective == "drafts" else f"versions.{perspective}.{document_id}"
    overlay = stored.get(original_id)
    if overlay is None:
        return stored.get(document_id)
    system = overlay.get("_system")
    if perspective != "drafts" and isinstance(system, dict) and system.get("delete") is True:
        return None
    return {**overlay, "_id": document_id, "_originalId": original_id}


def restricted(dataset: Dataset, scope: Scope, now: datetime) -> Dataset:
    """Steps 3 to 5. The claims go to the endpoint's filter alone, and no text is ever joined to another."""
    if scope.groq_filter is not None:
        dataset = dataset.where(scope.groq_filter, {"claims": dict(scope.claims)}, now=now, trusted=True)
    if scope.hidden_fields:
        dataset = dataset.without(scope.hidden_fields)
    if scope.link_resolver is not None:
        dataset = dataset.adding("_url", scope.link_resolver, now=now)
    if scope.narrowing is not None:
        dataset = dataset.where(scope.narrowing, now=now)
    return dataset
