import pytest
from typer.testing import CliRunner

from tests.app.connectors.memory_cms import mirrored
from tests.cms.contentful.spaces import shop_space
from tests.cms.contentful.stand_in import StandIn
from tests.serving import Site
from vitrine.cli import mirroring
from vitrine.cli.main import create_cli
from vitrine.connectors.contentful import ContentfulSettings
from vitrine.database.database import Database


@pytest.mark.parametrize(("token", "imported"), [({}, True), ({"token": "wrong"}, False)])
def test_a_cms_is_imported_whole_or_not_at_all(tmp_path, monkeypatch, token, imported):
    site = Site(tmp_path, sources={"content": {"dataset": "shop"}}, database=f"sqlite:///{tmp_path}/vitrine.db")
    with StandIn(shop_space()) as shop:
        # The address would lead to Contentful's own host.
        monkeypatch.setattr(mirroring, "source_at", lambda _: ContentfulSettings.model_validate(shop.settings(**token)))
        done = CliRunner().invoke(
            create_cli("import"), ["import", "contentful://a.b", "--dataset", "shop", "--config", str(site.config)]
        )
    documents = mirrored(Database(f"sqlite:///{tmp_path}/vitrine.db"), "shop")
    assert (done.exit_code == 0, "entry:ada:de" in documents, bool(documents)) == (imported,) * 3
