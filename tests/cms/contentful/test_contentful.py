"""The shared tests, against the stand-in. tests/app/connectors/test_contentful.py has those of the richer model."""

import pytest

from tests.cms.contentful.driver import Contentful
from tests.cms.suite import ConnectorSuite
from vitrine.cli.addresses import source_at


@pytest.fixture(scope="module")
def cms():
    with Contentful() as cms:
        yield cms


class TestContentful(ConnectorSuite):
    def test_one_command_serves_the_cms(self, monkeypatch):
        """The address leads to Contentful's own host, so it is only read here, and never called."""
        monkeypatch.setenv("VITRINE_SOURCE_TOKEN", "delivery")
        source = source_at("contentful://space1.master")
        assert (source.kind, source.contentful, source.token) == ("contentful", "space1.master", "delivery")
