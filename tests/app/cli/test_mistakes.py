"""Everyday mistakes get a message that names the cause, and change nothing."""

import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.serving import VITRINE
from vitrine.cli.main import create_cli
from vitrine.database.database import Database
from vitrine.runtime.errors import UserError

MIRROR = "import", "sanity://project.production", "--dataset", "copy", "--api-url"
TOKEN = "token", "create", "bot", "--endpoint", "shop"


def run(*arguments):
    return CliRunner().invoke(create_cli(arguments[0]), arguments, catch_exceptions=False)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VITRINE_CONFIG", raising=False)
    Path("vitrine.yaml").write_text(
        "sources: {shop: {dataset: shop}, help: {knowledgeBase: help}}\n"
        "tokens: [{name: agent, secret: sixteen-characters, endpoints: [shop, shpo]}]"
    )
    Path("shop.yaml").write_text("sources: [shop, help]")
    Path("content.ndjson").write_text('{"_id": "a"}')
    Path("help").mkdir()
    Path("help/a.md").write_text("Hello")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["import", "-", "--dataset", "shop"], "standard input: has no documents"),
        ([*MIRROR, "http://127.0.0.1:99999"], "at most 65535"),
        ([*MIRROR, "http://127.0.0.1:x"], "at most 65535"),
        ([*MIRROR, "127.0.0.1"], "https://HOST"),
        (["serve", "--host", "\udcff"], "--host takes an address"),
        ([*TOKEN, "--claim", "tenant=\udcff"], "UTF-8"),
        ([*TOKEN, "--claim", "tenant=12e4"], "the number 120000"),
        ([*TOKEN, "--claim", "tenant=12345678901234567890123"], "would be the number"),
        ([*TOKEN, "--claim", "tenant=a", "--claim", "tenant=b"], "given twice"),
        (["endpoint", "apply", "shop.yaml", "help/../shop.yaml"], "the same endpoint"),
        (["check"], "the endpoints cannot be listed: endpoints: No such file"),
    ],
)
def test_a_mistake_is_named(arguments, cause):
    with pytest.raises(UserError, match=cause):
        run(*arguments)


def test_a_sanity_token_that_no_header_can_carry(monkeypatch):
    monkeypatch.setenv("SANITY_TOKEN", "“quoted”")
    with pytest.raises(UserError, match="SANITY_TOKEN must be ASCII"):
        run(*MIRROR, "http://127.0.0.1:1")


def test_names_that_lead_nowhere_are_warned_of():
    assert "`dataset: shpo`" in run("import", "content.ndjson", "--dataset", "shpo").stderr
    assert "`knowledgeBase: hlep`" in run("index", "help", "--knowledge-base", "hlep").stderr
    assert run("import", "content.ndjson", "--dataset", "shop").stderr == ""
    assert run("index", "help", "--knowledge-base", "help").stderr == ""
    run("endpoint", "apply", "shop.yaml")  # which makes the folder
    warning = "warning: the token {} names the endpoint shpo, which does not exist\n"
    assert run(*TOKEN, "--endpoint", "shpo").stderr == warning.format("bot")
    checked = run("check")
    assert checked.stderr == warning.format("agent")
    assert "(1 with no _type)" in checked.stdout


@pytest.mark.parametrize("settings", ["sources: [shop]\ngroqFilter: tenant == $claims.tenant", "sources: [help]"])
def test_an_endpoint_is_broken_where_its_source_is(settings):
    Path("shop.yaml").write_text(settings)
    run("endpoint", "apply", "shop.yaml")
    with pytest.raises(UserError, match="3 of the sources and endpoints"):
        run("check")


def test_check_gives_the_databases_own_words():
    Path("vitrine.yaml").write_text("database: sqlite:///content.ndjson\nsources: {shop: {dataset: shop}}")
    assert "file is not a database" in subprocess.run([*VITRINE, "check"], capture_output=True, text=True).stdout
    assert Path("content.ndjson").read_text() == '{"_id": "a"}'


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        pytest.param(
            "query 1 content.ndjson > /dev/full",
            "No space left",
            marks=pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full"),
        ),
        ("import - --dataset shop <&-", "nothing is piped"),
    ],
)
def test_a_stream_that_cannot_be_used(script, cause):
    done = subprocess.run(["sh", "-c", f'"$@" {script}', "sh", *VITRINE], capture_output=True, text=True)
    assert done.returncode and cause in done.stderr and "Traceback" not in done.stderr


def test_a_database_url_whose_port_is_no_number():
    with pytest.raises(UserError, match="must be sqlite"):
        Database("postgresql://127.0.0.1/vitrine?port=x").migrate()


def test_a_database_that_cannot_hold_all_text(postgres):
    postgres.execute("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    Path("vitrine.yaml").write_text(f"database: {postgres.url('latin')}")
    with pytest.raises(UserError, match="LATIN1"):
        run("migrate")


def test_a_database_that_is_shared_with_another_program(postgres, postgres_url):
    postgres.execute("CREATE TABLE documents (); CREATE SCHEMA vitrine", postgres_url.rpartition("/")[2])
    Path("vitrine.yaml").write_text(f"database: {postgres_url}")
    with pytest.raises(UserError, match="its own schema"):
        run("migrate")
    Path("vitrine.yaml").write_text(f"database: {postgres_url}?options=-csearch_path%3Dvitrine")
    assert "1 written" in run("import", "content.ndjson", "--dataset", "shop").stdout


@pytest.mark.parametrize("variable", ["VITRINE_TOKEN", "VITRINE_ADMIN_TOKEN"])
def test_a_short_token_for_the_demo_is_refused(monkeypatch, variable):
    Path("vitrine.yaml").unlink()
    monkeypatch.setenv(variable, "abc")
    with pytest.raises(UserError, match=f"{variable} must have at least 16 characters"):
        run("endpoint", "list")
