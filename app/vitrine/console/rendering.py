"""The templates, which escape whatever they are given, and the filters that they use."""

import hashlib
import json
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vitrine.settings.spelling import shortened
from vitrine_groq import Document, Json

if TYPE_CHECKING:
    from jinja2 import Environment

STATIC = Path(__file__).parent / "static"
LABEL_FIELDS = ("title", "name", "question", "heading", "label", "originalFilename")


def render(template: str, **values: Any) -> bytes:
    # Content may hold half of a surrogate pair, which UTF-8 cannot.
    return _environment().get_template(template).render(values).encode(errors="replace")


def pretty(value: Json) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "number": "{:,}".format,
        "counted": _counted,
        "duration": _duration,
        "moment": _moment,
        "label": _label,
        "pretty": pretty,
        "shortened": shortened,
        "fingerprint": _fingerprint,
    }
    environment.globals["assets_version"] = _fingerprint([path.read_bytes() for path in sorted(STATIC.iterdir())])
    return environment


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "–"
    if milliseconds >= 1000:
        return f"{milliseconds / 1000:.1f} s"
    return f"{milliseconds:.0f} ms" if milliseconds >= 10 else f"{milliseconds:.2g} ms"


def _moment(time: datetime | float) -> datetime:
    return time.astimezone(UTC) if isinstance(time, datetime) else datetime.fromtimestamp(time, UTC)


def _label(document: Document) -> str:
    texts = (document.get(name) for name in (*LABEL_FIELDS, "_id"))
    return shortened(next((text for text in texts if isinstance(text, str) and text.strip()), ""))


def _fingerprint(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12]
