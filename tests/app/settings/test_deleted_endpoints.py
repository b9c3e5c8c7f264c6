"""An endpoint that takes a deleted one's name inherits nothing, and a restored one has everything again."""

import pytest

from tests.app.cli.test_database_commands import run
from tests.app.console.editing import Editor
from tests.app.jobs.exporting import Exporter
from tests.serving import ADMIN_TOKEN, Site
from vitrine.runtime.errors import UserError

OLD = "sources: [content]\nexports: true\ninstructions: Plans for the merger\n"
NEW = "sources: [content]\nexports: true\ninstructions: Opening hours\n"


@pytest.fixture(params=["folder", "sqlite", "postgresql"])
def site(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else "sqlite:///db"
    site = Site(tmp_path, [{"_id": "a"}], database=url, endpoints="kept" if request.param == "folder" else "database")
    apply(site, OLD)
    return site


def apply(site, text):
    (site.folder / "shop.yaml").write_text(text)
    run(site, "endpoint", "apply", site.folder / "shop.yaml", "--force")


def token(site, name, role="agent", endpoint="shop"):
    return run(site, "token", "create", name, "--endpoint", endpoint, "--role", role).strip()


def delete(site):
    run(site, "endpoint", "delete", "shop")


def test_a_stored_token_opens_only_the_endpoint_that_it_was_made_for(site):
    old, every = token(site, "old"), token(site, "every", endpoint="*")
    delete(site)
    early = token(site, "early")  # for an endpoint that is about to be made
    apply(site, OLD)  # the same text does not make it the same endpoint
    new = token(site, "new")
    with site.in_process() as agent:

        def statuses():
            return [agent.at("shop", secret).post("tools/list").status_code for secret in (old, every, early, new)]

        assert statuses() == [403, 200, 200, 200]
        assert run(site, "token", "list").splitlines()[1].split()[3] == "shop(deleted)"
        with pytest.raises(UserError, match=r"no earlier version|no history of edits"):
            run(site, "endpoint", "rollback", "shop")
        run(site, "endpoint", "rollback", "shop", "1")
        assert statuses() == [200, 200, 403, 403]
        apply(site, NEW)
        delete(site)
        run(site, "endpoint", "rollback", "shop")
        assert statuses() == [200, 200, 403, 403]
        assert "Opening hours" in agent.at("shop", old).text("initial_context")


def test_the_console_keeps_the_two_apart_and_restores_the_old_one(site):
    def shown_to(editor):
        paths = "", "/activity", "/tokens", "/endpoints/shop/history", "/endpoints/shop/history/1"
        return " ".join(editor.open(path).text() for path in paths)

    with site.in_process() as agent:
        old = Editor(agent.http, token(site, "takeover-team", "admin"))
        agent.at("shop").query('*[_id == "acquisition"]')
        delete(site)
        apply(site, NEW)
        new = Editor(agent.http, token(site, "new", "admin"))
        agent.at("shop").query('*[_id == "holidays"]')
        assert "holidays" in shown_to(new)
        assert not [word for word in ("merger", "acquisition", "takeover", "Deleted") if word in shown_to(new)]
        assert old.open("/endpoints/shop").status == 403
        assert old.post("/tokens", name="x", endpoint="shop", role="agent", days="", claims="").status == 403
        assert old.post("/restore", name="shop", version="1").status == 409
        assert "Its name is in use" in Editor(agent.http, ADMIN_TOKEN).open("").text("deleted")

        delete(site)
        assert new.post("/restore", name="shop", version="1").status == 404
        assert new.open("/deleted/shop/1").status == 404
        assert old.post("/restore", **old.open("/deleted/shop/1").forms["restore"]).status == 303
        assert "merger" in old.open("/endpoints/shop/yaml").source
        assert "acquisition" in shown_to(old)
        assert not [word for word in ("holidays", "Opening hours") if word in shown_to(old)]
        assert new.open("/endpoints/shop").status == 403
        if not (site.folder / "kept").exists():
            assert "merger" in old.open("/endpoints/shop/history/1").text()


def test_a_token_that_opens_both_does_not_find_the_old_endpoints_jobs(site):
    with site.in_process() as agent:
        exporter = Exporter(agent.at("shop"))
        job = exporter.submit(idempotency_key="report")
        delete(site)
        apply(site, OLD)
        assert "There is no job" in exporter.refusal("jobs_result", job_id=job)
        assert exporter.submit(idempotency_key="report") != job


@pytest.mark.parametrize("site", ["folder"], indirect=True)
def test_a_damaged_record_of_deletions_closes_the_endpoint(site):
    delete(site)
    apply(site, NEW)
    (site.folder / "kept/.shop.deleted.json").write_text("<<<<<<< HEAD")
    assert ".shop.deleted.json: is damaged" in run(site, "endpoint", "list")
