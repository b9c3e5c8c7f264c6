"""The parameters in an endpoint's URL."""

from collections.abc import Collection
from urllib.parse import parse_qsl

from vitrine.auth.authorization import URL_PARAMETERS
from vitrine.mcp.service import InvalidParams


def url_parameters(query_string: bytes, also_allowed: Collection[str] = ()) -> dict[str, str]:
    """Refuses unknown parameters. Ignoring a misspelt groqFilter, or what follows an unencoded `&&`, shows too much."""
    if not query_string:
        return {}
    try:
        pairs = parse_qsl(query_string.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise InvalidParams("The URL's parameters are not UTF-8.") from None
    parameters: dict[str, str] = {}
    for name, value in pairs:
        if name not in URL_PARAMETERS and name not in also_allowed:
            raise InvalidParams(
                f"Unknown URL parameter {name[:40]!r}. There are: {', '.join(URL_PARAMETERS)}. "
                "Percent-encode their values: && is %26%26."
            )
        if name in parameters:
            raise InvalidParams(f"The URL gives {name} twice.")
        parameters[name] = value
    return parameters
