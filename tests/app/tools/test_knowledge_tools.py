import pytest

from tests.serving import Site, vitrine
from vitrine.database.database import Database
from vitrine.settings.config import load_settings
from vitrine.sources.knowledge_indexing import index_folder

FILLER = "Words that fill the page. " * 150
FILES = {
    "returns.md": "# Returns\n\nSend a parcel back within 30 days to be refunded.",
    "secrets.api.md": "# Keys\n\nRotate keys every year.",
    "guides/oven.md": f"# Oven\n\nAn oven.\n\n## Cleaning\n\nUse vinegar. {FILLER}\n\n## Baking\n\nPreheat. {FILLER}",
}


class Handbook:
    """An endpoint with a dataset and a knowledge base."""

    def __init__(self, folder, files=FILES, **settings):
        sources = {"content": {"file": "content.ndjson"}, "help": {"knowledgeBase": "handbook"}}
        endpoint = {"sources": ["content", "help"], "groqFilter": '_type == "product"'}
        self.site = Site(folder, [{"_id": "oven", "_type": "product"}], endpoint, sources=sources, **settings)
        self.folder = folder / "files"
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        database = Database(load_settings(self.site.config).database)
        index_folder(self.folder, "handbook", database)
        database.engine.dispose()

    def index(self):
        return vitrine("index", self.folder, "--knowledge-base", "handbook", "--config", self.site.config)


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    with Handbook(tmp_path_factory.mktemp("handbook")).site.in_process() as agent:
        yield agent


def search(agent, query, **more):
    return agent.text("knowledge_base_search", {"knowledgeBase": "help", "query": query, **more})


def read(agent, *paths):
    return agent.call("knowledge_base_read", {"knowledgeBase": "help", "paths": paths})


def test_search_gives_paths_or_entries(agent):
    question = "how do I get a refund?"
    assert search(agent, question) == "- `returns`: Returns — Send a parcel back within 30 days to be refunded."
    assert search(agent, question, **{"return": "entries"}) == read(agent, "returns")[0]
    assert search(agent, "cleaning the oven", limit=1).startswith("- `guides/oven/cleaning`")
    assert search(agent, "parcle").endswith('Spelling corrected: searched "parcel" for "parcle".')
    assert search(agent, "zebra").startswith("No entry matches")


def test_read_notes_misses_under_hits_and_fails_only_if_all_miss(agent):
    text, failed = read(agent, "retruns", "secrets.api")
    assert not failed
    assert text.index("Rotate keys") < text.index("Not found: `retruns`. Did you mean `returns`?")
    assert read(agent, "nothing", "")[1]


@pytest.mark.parametrize("count", [0, 21])
def test_read_takes_one_to_twenty_paths(agent, count):
    assert read(agent, *["returns"] * count)[1]


@pytest.mark.parametrize("path", ["guides/oven", "guides/"])
def test_reading_a_path_lists_what_is_below_it(agent, path):
    assert "- `guides/oven/baking`: Baking — Preheat." in read(agent, path)[0]


def test_an_unknown_knowledge_base_is_refused_with_the_known_ones(agent):
    text, failed = agent.call("knowledge_base_search", {"knowledgeBase": "content", "query": "oven"})
    assert failed and "has: help" in text


def test_a_dataset_and_a_knowledge_base_are_served_side_by_side(agent):
    assert agent.query("*._id") == ["oven"]
    context = agent.text("initial_context")
    assert "product" in context and "`guides/oven/cleaning`: Cleaning — Use vinegar." in context


def test_what_does_not_fit_is_named(tmp_path):
    with Handbook(tmp_path, limits={"resultBytes": 1000}).site.in_process() as agent:
        text, _ = read(agent, "returns", "guides/oven/baking")
        assert "refunded" in text and "another call: `guides/oven/baking`" in text
        text, _ = read(agent, "guides/oven/baking", *(f"missing-{'é' * 70}{number}" for number in range(19)))
        assert "Cut here" in text and len(text.encode()) <= 1000


def test_a_large_outline_folds_to_its_upper_levels(tmp_path):
    files = {f"area-{area}/a-page-with-a-long-name-{page}.md": "Text." for area in range(3) for page in range(150)}
    with Handbook(tmp_path, files, limits={"resultBytes": 8000}).site.in_process() as agent:
        context = agent.text("initial_context")
        assert "- `area-2/` (150 below)" in context and "long-name" not in context
        assert "`area-2/a-page-with-a-long-name-0`" in read(agent, "area-2/")[0]


def test_indexing_again_is_all_or_nothing_and_shows_at_the_next_call(tmp_path, database_url):
    handbook = Handbook(tmp_path, database=database_url)
    with handbook.site.in_process() as agent:
        (handbook.folder / "returns.md").write_text("# Returns\n\nNow 60 days.")
        (handbook.folder / "secrets.api.md").unlink()
        (handbook.folder / "broken.md").write_bytes(b"\xe9")
        failure = handbook.index()
        assert failure.returncode == 1 and "broken.md" in failure.stderr and "Traceback" not in failure.stderr
        assert "30 days" in search(agent, "days")

        (handbook.folder / "broken.md").unlink()
        assert "1 indexed, 1 unchanged, 1 removed" in handbook.index().stdout
        assert "60 days" in search(agent, "days")
        assert read(agent, "secrets.api")[1]
