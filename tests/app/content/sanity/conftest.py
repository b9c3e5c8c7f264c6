import pytest

from tests.app.content.sanity.lake import running_lake


@pytest.fixture
def lake():
    with running_lake() as lake:
        yield lake
