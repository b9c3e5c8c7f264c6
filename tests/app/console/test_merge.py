import pytest

from tests.app.console.editing import editing, shop
from vitrine.console.merge import merged

BASE = "title: Shop\nsources: [content]\nexports: false\n"
RENAMED, EXPORTING = BASE.replace("Shop", "Store"), BASE.replace("false", "true")


@pytest.mark.parametrize(
    ("mine", "theirs", "both"),
    [
        (RENAMED, EXPORTING, "title: Store\nsources: [content]\nexports: true\n"),
        (RENAMED, RENAMED + "# Why\n", RENAMED + "# Why\n"),
        (BASE + "assets: all", BASE + "language: german\r\n", BASE + "assets: all\nlanguage: german\n"),
        (RENAMED, BASE.replace("Shop", "Market"), None),
        (RENAMED, BASE.replace("title: Shop\n", ""), None),
        (BASE + "groqFilter: a\n", BASE + "groqFilter: b\n", None),
    ],
)
def test_changes_are_combined_unless_one_would_undo_the_other(mine, theirs, both):
    assert merged(BASE, mine, theirs) == merged(BASE, theirs, mine) == both


def test_a_combined_widening_keeps_what_the_other_editor_hid_and_is_previewed_before_it_is_saved(tmp_path):
    site, here = shop(tmp_path), "/endpoints/default"
    with editing(site) as (editor, agent):
        mine = editor.form() | {"perspective": "drafts"}
        site.write_endpoint("default", hiddenFields={"product": ["cost"]})
        combined = editor.post(here, **mine, merge="", save="")
        assert (combined.status, "Toaster" in combined.text("exposes")) == (428, True)
        assert editor.post(here, **combined.forms["editor"], save="").status == 303
        assert agent.query('*[_type == "product"].cost') == [None, None, None]


def test_two_changes_to_one_setting_are_not_combined(tmp_path):
    site = shop(tmp_path)
    with editing(site) as (editor, _):
        mine = editor.form() | {"condition": "defined(title)"}
        site.write_endpoint("default", groqFilter='tenant == "acme"')
        refused = editor.post("/endpoints/default", **mine, merge="", save="")
    assert (refused.status, "Combine" in refused.text("conflict")) == (409, False)


def test_a_long_text_is_not_sent_twice_and_so_can_still_be_saved(tmp_path):
    site = shop(tmp_path)
    text = "sources: [content]\n" + f"# {'é' * 1000}\n" * 100
    (site.folder / "endpoints" / "default.yaml").write_text(text, encoding="utf-8")
    with editing(site) as (editor, _):
        assert editor.save("/endpoints/default/yaml", text=text + "title: Long\n").status == 303
