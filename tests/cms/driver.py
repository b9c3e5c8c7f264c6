"""Runs a real CMS for tests and benchmarks. Each CMS has a folder here, with a `start.sh` and a subclass of `Driver`.

`start.sh WORK_DIR PORT MAGAZINE_JSON` installs the CMS in WORK_DIR unless it is there already, seeds it unless
WORK_DIR/tokens.json exists, writes WORK_DIR/ready.json once it is serving, and stays in the foreground.
"""

import json
import os
import signal
import subprocess
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from tests import needs
from tests.cms.magazine import magazine
from tests.databases import free_port, wait_until

INSTALLS = Path(os.environ.get("VITRINE_CMS_FOLDER", needs.ROOT / ".vitrine/cms")).absolute()
INSTALL_SECONDS = 1800


class Driver(ABC):
    """As a context manager it is a running CMS that holds a fresh magazine. Keys are the CMS's own."""

    kind: str  # the source's key in vitrine.yaml, and the name of this folder
    programs = ("node", "npm")  # what start.sh needs

    # GROQ for where this CMS keeps the magazine's parts.
    articles = '_type == "article"'
    date = "date"
    author = "author->"
    categories = "categories[]->"
    body = "body"

    def __init__(self, articles=60):
        content = magazine(articles)
        self.magazine = content | {"articles": list(content["articles"])}
        self.folder = INSTALLS / self.kind
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.ready = {}  # what ready.json holds
        self.process = None

    def __enter__(self):
        for program in self.programs:
            needs.program(program)
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "tokens.json").unlink(missing_ok=True)
        (self.folder / "magazine.json").write_text(json.dumps(self.magazine))
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        ready, log = self.folder / "ready.json", self.folder / "server.log"
        ready.unlink(missing_ok=True)
        command = [Path(__file__).parent / self.kind / "start.sh", self.folder, str(self.port), "magazine.json"]
        with log.open("w") as output:
            self.process = subprocess.Popen(
                command, cwd=self.folder, stdout=output, stderr=output, start_new_session=True
            )
        try:
            wait_until(lambda: ready.exists() or self.process.poll() is not None, self.kind, INSTALL_SECONDS)
            assert ready.exists(), log.read_text()[-4000:]
        except BaseException:
            self.stop()
            raise
        self.ready = json.loads(ready.read_text())

    def stop(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGTERM)
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def source(self, **more):
        """The source's settings, with the most powerful token that the CMS has."""
        return {self.kind: self.url, "token": self.ready["adminToken"], **more}

    def wrong_token(self):
        """Well formed, and unknown to the CMS."""
        token = self.source()["token"]
        return token[:-4] + ("1111" if token.endswith("0000") else "0000")

    def webhook_headers(self, secret, body):
        """With which the CMS would send this webhook."""
        return {"Authorization": f"Bearer {secret}"}

    # Edits, made as an editor would. Each must work on an article in any state.

    @abstractmethod
    def keys(self, kind):
        """Of every "article", drafts too, or every "category" that may be deleted."""

    @abstractmethod
    def create_article(self, slug, title):
        """A draft. Returns its key."""

    @abstractmethod
    def retitle(self, article, title):
        """Where the CMS has pending changes, this may be one."""

    @abstractmethod
    def publish(self, article): ...

    @abstractmethod
    def unpublish(self, article): ...

    @abstractmethod
    def delete_article(self, article): ...

    @abstractmethod
    def set_categories(self, article, categories): ...

    @abstractmethod
    def create_category(self, slug, name): ...

    @abstractmethod
    def rename_category(self, category, name): ...

    @abstractmethod
    def delete_category(self, category): ...

    def set_articles(self, category, articles):
        """Relinks from the category's side. Override it where the CMS can do that."""
        for article in articles:
            self.set_categories(article, [category])

    def extend_model(self):
        """Adds a field and a type, and content that uses both. Returns GROQ that is true once both are mirrored.

        Called once. Override it where the CMS's model can change.
        """
        return "true"
