import json

import pytest

from tests.app.sources.files.test_documents import export
from tests.serving import Site, vitrine
from vitrine.sources.files import read_documents

UPLOADED, DOWNLOADED, UNUSED = "a" * 40, "b" * 40, "c" * 40
PAGE = {"_id": "page", "_type": "page", "logo": {"_sanityAsset": f"image@file://./images/{UPLOADED}-9x9.svg"}}
MEMBERS = {
    "data.ndjson": json.dumps(PAGE).encode(),
    "assets.json": json.dumps({f"image-{DOWNLOADED}": {"sha1hash": UPLOADED, "altText": "Our logo"}}).encode(),
    f"images/{UPLOADED}-9x9.svg": b"<svg/>",
    "images/.DS_Store": b"",
    f"files/{UNUSED}.pdf": b"%PDF",
}


@pytest.fixture
def archive(tmp_path):
    (tmp_path / "export.tar.gz").write_bytes(export(**MEMBERS))
    return tmp_path / "export.tar.gz"


@pytest.fixture
def folder(tmp_path):
    for name, content in MEMBERS.items():
        (tmp_path / "export" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "export" / name).write_bytes(content)
    return tmp_path / "export"


def test_an_asset_whose_bytes_hash_differently_from_its_id_keeps_its_details(archive):
    page, logo, unused = read_documents(archive)
    assert (logo["_id"], logo["altText"]) == (page["logo"]["asset"]["_ref"], "Our logo")
    assert unused["_id"] == f"file-{UNUSED}-pdf"


def test_an_unpacked_export_gives_the_archives_documents(archive, folder):
    assert list(read_documents(folder)) == list(read_documents(folder / "data.ndjson")) == list(read_documents(archive))


def test_the_folder_can_be_imported_and_is_served_with_its_latest_details(tmp_path, folder):
    site = Site(tmp_path, sources={"content": {"file": folder}})
    assert "Imported 3 documents" in vitrine("import", folder, "--dataset", "a", "--config", site.config).stdout
    with site.in_process() as agent:
        assert agent.query('*[_id == "page"].logo.asset->altText') == ["Our logo"]
        (folder / "assets.json").write_bytes(MEMBERS["assets.json"].replace(b"Our", b"New"))
        assert agent.query('*[_id == "page"].logo.asset->altText') == ["New logo"]
