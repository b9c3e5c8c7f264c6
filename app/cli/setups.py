"""The settings that a command runs with: a vitrine.yaml, one content file, or else the demo."""

import os
import secrets
import shutil
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from app.access.caller import OPERATOR, Caller
from app.endpoints.folder import FolderStore
from app.errors import Forbidden, Problem
from app.gateway import Gateway
from app.grant import Grant
from app.mcp.service import Refusal
from app.settings import STATE_FOLDER, Settings, SourceSettings, TokenSettings, load_settings

DEMO = Path(__file__).resolve().parents[2] / "config"


@dataclass(frozen=True)
class Setup:
    settings: Settings
    template: Path | None = None
    """For a file or the demo: the packaged endpoints, which `serve` copies to where an editor can change them."""

    def with_editable_endpoints(self) -> "Setup":
        folder = self.settings.endpoints
        if self.template and isinstance(folder, Path) and not folder.exists():
            try:
                shutil.copytree(self.template, folder, copy_function=shutil.copyfile)
                folder.chmod(0o755)
            except OSError as error:
                raise Problem(f"{folder}: {error.strerror}; run this in a folder that you may write to") from error
        return self

    @asynccontextmanager
    async def gateway(self) -> AsyncIterator[Gateway]:
        folder = self.settings.endpoints
        unedited = self.template and isinstance(folder, Path) and not folder.exists()
        gateway = Gateway(self.settings, FolderStore(self.template) if self.template and unedited else None)
        try:
            yield gateway
        finally:
            await gateway.close()


def find_setup(config: Path | None, file: Path | None = None) -> Setup:
    if file is not None:
        return _one_file(file, load_settings(config) if config else Settings())
    if config is not None or Path("vitrine.yaml").exists():
        return Setup(load_settings(config or Path("vitrine.yaml")))
    agent, admin = _secrets()
    demo = load_settings(DEMO / "vitrine.yaml", {"VITRINE_TOKEN": agent, "VITRINE_ADMIN_TOKEN": admin})
    here = {"database": Settings().database, "endpoints": Path(STATE_FOLDER, "demo")}
    return Setup(demo.model_copy(update=here), DEMO / "endpoints")


async def choose_endpoint(gateway: Gateway, name: str | None) -> str:
    """The named endpoint, or the only one. Raises the cause where it is broken."""
    names = await gateway.endpoints.store.names()
    if name is None and len(names) == 1:
        name = names[0]
    if name is None or not await gateway.endpoints.get(name, gateway.database.revisions()):
        raise Problem(f"give a FILE, or --endpoint with one of: {', '.join(names) or '(there are none)'}")
    return name


async def local_caller(gateway: Gateway) -> Caller:
    """The operator, or the holder of VITRINE_TOKEN where that is set, so that a filter can have its claims."""
    secret = os.environ.get("VITRINE_TOKEN", "").strip()
    caller = await gateway.callers.identify(secret, gateway.database.revisions()) if secret else OPERATOR
    if caller is None:
        raise Problem("VITRINE_TOKEN is not a valid token here")
    return caller


async def local_grant(gateway: Gateway, name: str | None, parameters: Mapping[str, str]) -> Grant:
    name = await choose_endpoint(gateway, name)
    caller = await local_caller(gateway)
    try:
        return await gateway.grant(caller, name, parameters, gateway.database.revisions())
    except Forbidden as problem:
        raise Problem(f"{problem} Set VITRINE_TOKEN to a token that suits the endpoint.") from None
    except Refusal as refusal:
        raise Problem(refusal.message) from None


def _one_file(file: Path, settings: Settings) -> Setup:
    agent, admin = _secrets()
    changes = {
        "sources": {"content": SourceSettings(file=file)},
        "endpoints": Path(STATE_FOLDER, "files", file.name),
        "tokens": (
            TokenSettings(name="agent", secret=agent, endpoints=("*",)),
            TokenSettings(name="admin", secret=admin, endpoints=("*",), role="admin"),
        ),
        "oauth": None,
    }
    return Setup(settings.model_copy(update=changes), DEMO / "file")


def _secrets() -> tuple[str, str]:
    """Two tokens, because one that an agent holds must not open the console."""
    agent, admin = (
        os.environ.get(name, "").strip() or secrets.token_hex(24) for name in ("VITRINE_TOKEN", "VITRINE_ADMIN_TOKEN")
    )
    if agent == admin or not all("!" <= character <= "~" for character in agent + admin):
        raise Problem("VITRINE_TOKEN and VITRINE_ADMIN_TOKEN must differ, and be ASCII with no spaces")
    return agent, admin
