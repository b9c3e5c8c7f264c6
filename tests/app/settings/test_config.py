import pytest

from vitrine.runtime.errors import UserError
from vitrine.settings.config import load_settings

TOKEN = "tokens:\n  - {name: a, secret: 0123456789abcdef, endpoints: [x]}\n"


@pytest.fixture
def load(tmp_path):
    def load(text, **environment):
        (tmp_path / "vitrine.yaml").write_bytes(text.encode())
        return load_settings(tmp_path / "vitrine.yaml", environment)

    return load


def test_paths_start_at_the_files_folder(load, tmp_path):
    settings = load("\ufeffsources:\r\n  shop:\r\n    file: my shop.ndjson\r\n")
    assert settings.sources["shop"].file == tmp_path / "my shop.ndjson"
    assert settings.endpoints == tmp_path / "endpoints"
    assert settings.database == f"sqlite:///{tmp_path}/.vitrine/vitrine.db"


def test_a_variables_value_stays_text(load):
    settings = load("tokens:\n  - name: a\n    secret: ${S}\n    endpoints: ['*']", S="!x:#${y}01234567")
    assert settings.tokens[0].secret == "!x:#${y}01234567"
    assert "!x" not in repr(settings)


def test_a_short_secret_is_refused_unless_a_cms_issued_it(load):
    with pytest.raises(UserError, match=r":2: tokens.0.secret: must have at least 16 .* `openssl rand -hex 32`"):
        load(TOKEN.replace("0123", "123"))
    assert load("sources:\n  a: {sanity: abc123.production, token: abc}").sources["a"].token == "abc"


def test_only_claims_have_yaml_types(load):
    text = "tokens:\n  - {name: no, secret: 0000000000000007, endpoints: [on],"
    text += " claims: {n: 7, s: '7', z: 007, yes: true, land: no}}"
    token = load(text).tokens[0]
    assert (token.name, token.secret, token.endpoints) == ("no", "0000000000000007", ("on",))
    assert token.claims == {"n": 7, "s": "7", "z": "007", "yes": True, "land": "no"}


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("limit: {}", ":1: limit: unknown key; did you mean limits"),
        ("limits:\n  querySeconds: soon", ":2: limits.querySeconds: must be a valid number"),
        ("limits:\n  querySeconds: nan", ":2: limits.querySeconds"),
        ("database: ${URL}", ":1: database: the environment variable URL is not set"),
        ("database: mysql://x", ":1: database: must be sqlite"),
        ("endpoints: [a]", ":1: endpoints"),
        ("sources:\n  a: {file: x, dataset: y}", ":2: sources.a: needs exactly one of"),
        ("sources:\n  a:\n    dataset: y\n    map: '*'", ":4: sources.a.map: does not apply"),
        ("sources:\n  a:", ":2: sources.a: must be a mapping"),
        ("sources:\n  a: {file: x, language: klingon}", ":2: sources.a.language"),
        (TOKEN + "  - {name: b, secret: 0123456789abcdef, endpoints: [y]}", ":3: tokens.1.secret: is the same as"),
        ("tokens:\n  - {name: a, secret: '', endpoints: [x]}", ":2: tokens.0.secret"),
        ("tokens:\n  - {name: a, secret: 0123456789abcdef}", ":2: tokens.0.endpoints: is required"),
        ("oauth: {issuer: 'https://login.example.com'}", ":1: oauth: needs publicUrl"),
        ("a: " + "[" * 50, ":1: is nested more than"),
    ],
    ids=lambda text: text[:40],
)
def test_a_fault_is_named_with_its_line(load, text, fault):
    with pytest.raises(UserError) as raised:
        load(text)
    assert f"vitrine.yaml{fault}" in str(raised.value)
