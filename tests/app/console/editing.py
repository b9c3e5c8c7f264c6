"""A shop to edit, and an editor who fills in the console's forms as a browser without scripts would."""

import json
from contextlib import contextmanager
from html.parser import HTMLParser

import httpx

from tests.serving import ADMIN_TOKEN, TOKEN, Site, vitrine

EDITOR_TOKEN = "editor-secret-for-tests"
TOKENS = [
    {"name": "agent", "secret": TOKEN, "endpoints": ["*"], "claims": {"tenant": "acme"}},
    {"name": "editor", "secret": EDITOR_TOKEN, "endpoints": ["default"], "role": "editor"},
    {"name": "admin", "secret": ADMIN_TOKEN, "endpoints": ["*"], "role": "admin"},
]
DOCUMENTS = [
    {"_id": "faq", "_type": "faq", "title": "Returns", "tenant": "acme"},
    {"_id": "kettle", "_type": "product", "title": "Kettle", "tenant": "acme", "cost": 9, "image": {"_ref": "photo"}},
    {"_id": "lamp", "_type": "product", "title": "Lamp", "tenant": "globex", "cost": 4},
    {"_id": "photo", "_type": "asset", "url": "https://example.com/kettle.png"},
    {"_id": "drafts.toaster", "_type": "product", "title": "Toaster"},
]
PAYROLL = {"_id": "pay", "_type": "payslip", "salary": 1}


def shop(folder, documents=DOCUMENTS, endpoint=None, **settings):
    """The editor has `default`. The endpoint `other` and its source `payroll` are not theirs."""
    sources = {"content": {"file": "content.ndjson"}, "payroll": {"file": "payroll.ndjson"}}
    site = Site(folder, documents, endpoint, **({"tokens": TOKENS, "sources": sources} | settings))
    (site.folder / "payroll.ndjson").write_text(json.dumps(PAYROLL))
    site.write_endpoint("other", sources=["payroll"], title="Salaries")
    return site


def copy_endpoints_to_the_database(site):
    for path in (site.folder / "endpoints").glob("*.yaml"):
        applied = vitrine("endpoint", "apply", path, "--config", site.config)
        assert applied.returncode == 0, applied.stderr


class Html(HTMLParser):
    """A page's tags, the text within each element that has an id, and the values that each form would send."""

    VOID = frozenset({"input", "meta", "link", "img", "hr"})

    def __init__(self, response):
        super().__init__()
        self.status, self.source = response.status_code, response.text
        self.tags, self.forms, self._texts, self._open = [], {}, {}, []
        self._fields = self._textarea = self._select = None
        self.feed(response.text)

    def text(self, element_id="main"):
        return " ".join("".join(self._texts.get(element_id, ())).split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append((tag, attributes))
        if tag not in self.VOID:
            self._open.append(attributes.get("id"))
        name = attributes.get("name")
        if tag == "form":
            self._fields = self.forms[attributes.get("id")] = {}
        elif tag == "input" and (attributes.get("type") not in ("checkbox", "radio") or "checked" in attributes):
            self._fields.setdefault(name, []).append(attributes.get("value", ""))
        elif tag == "textarea":
            self._textarea = name
        elif tag == "select":
            self._select = name
        elif tag == "option" and "selected" in attributes:
            self._fields[self._select] = [attributes.get("value")]

    def handle_endtag(self, tag):
        if tag in ("td", "th", "li"):
            self.handle_data(" ")
        self._open.pop()

    def handle_data(self, data):
        if self._textarea:
            self._fields[self._textarea] = [data.removeprefix("\n").replace("\n", "\r\n")]
            self._textarea = None
        for element_id in filter(None, self._open):
            self._texts.setdefault(element_id, []).append(data)


class Editor:
    def __init__(self, http, token=EDITOR_TOKEN):
        self.http = http
        self.signing_in = http.post("/console/sign-in", data={"token": token}, follow_redirects=False)
        self.cookie = self.signing_in.headers.get("set-cookie", "").partition(";")[0]
        http.cookies.clear()  # so that several editors can share a client
        self.form_key = next(iter(self.open("").forms.values()), {}).get("form_key", "")

    def request(self, method, path, data=None, **headers):
        headers = httpx.Headers({"Cookie": self.cookie} | headers)
        return self.http.request(method, f"/console{path}", data=data, headers=headers, follow_redirects=False)

    def open(self, path):
        return Html(self.request("GET", path))

    def post(self, path, **fields):
        return Html(self.request("POST", path, {"form_key": self.form_key} | fields))

    def form(self, path="/endpoints/default"):
        return self.open(path).forms["editor"]

    def preview(self, path="/endpoints/default", **changes):
        return self.post(path, **(self.form(path) | changes))

    def save(self, path="/endpoints/default", **changes):
        """Presses Save, and presses it again if the answer is a preview that must be read first."""
        page = self.preview(path, save="", **changes)
        return self.post(path, **page.forms["editor"], save="") if page.status == 428 else page

    def run(self, tool="groq_query", **arguments):
        fields = {name if ":" in name else f"argument:{name}": value for name, value in arguments.items()}
        return self.post(f"/endpoints/default/playground?tool={tool}", **fields)


@contextmanager
def editing(site, token=EDITOR_TOKEN):
    """A signed-in editor, and an agent at the same gateway."""
    with site.in_process() as agent:
        yield Editor(agent.http, token), agent
