import json
import threading
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import needs
from tests.databases import wait_until
from tests.serving import Site, vitrine
from vitrine.search.semantic import embeddings, model, search, worker
from vitrine.settings.config import Settings
from vitrine_groq.text.words import words

NEAREST = "* | score(text::semanticSimilarity($q)) {_id, _score}"


class StandIn:
    """Gives each word a random direction, and each eight words a chunk."""

    identity = "stand-in"

    def __init__(self):
        self.seen = []
        self.open = threading.Event()
        self.open.set()

    def embed(self, text):
        self.open.wait(60)
        self.seen.append(text)
        found = [np.random.default_rng(zlib.crc32(word.encode())).normal(size=64) for word in words(text) or [""]]
        return np.array([np.sum(found[start : start + 8], axis=0) for start in range(0, len(found), 8)], np.float32)


@pytest.fixture
def embedder(monkeypatch):
    needs.module("onnxruntime")
    stand_in = StandIn()
    monkeypatch.setattr(model, "OnnxModel", lambda name: stand_in)
    monkeypatch.setattr(model, "BertModel", lambda name: stand_in)
    monkeypatch.setattr(embeddings, "WAIT_SECONDS", 60)
    return stand_in


def notes(*texts):
    return [{"_id": f"n{number}", "_type": "note", "text": text} for number, text in enumerate(texts)]


def site(folder, documents, endpoint=None, **settings):
    return Site(
        folder, documents, {"semanticSearch": True} | (endpoint or {}), limits={"querySeconds": 120}, **settings
    )


def test_a_long_document_is_as_near_as_its_nearest_chunk(tmp_path, embedder):
    with site(tmp_path, notes("dog", "filler " * 16 + "fox", None)).in_process() as agent:
        ranked = agent.query(NEAREST, {"q": "fox"})
    assert ranked[0] == {"_id": "n1", "_score": pytest.approx(1, abs=1e-3)}
    assert {"_id": "n2", "_score": 0} in ranked


def test_hidden_text_never_reaches_the_model(tmp_path, embedder):
    documents = [*notes("shown", "filtered"), {"_id": "drafts.n0", "_type": "note", "text": "draft"}]
    documents[0]["cost"] = "hidden"
    endpoint = {"groqFilter": '_id != "n1"', "hiddenFields": {"*": ["cost"]}}
    with site(tmp_path, documents, endpoint).in_process() as agent:
        agent.query(NEAREST, {"q": "question"})
    assert embedder.seen == ["shown", "question"]


def test_only_new_text_is_embedded_after_an_edit_or_a_restart(tmp_path, embedder, database_url):
    served = site(tmp_path, notes("fox", "dog"), database=database_url)
    with served.in_process() as agent:
        agent.query(NEAREST, {"q": "fox"})
        embedder.seen.clear()
        served.write_documents(notes("fox", "badger"))
        before = agent.query(NEAREST, {"q": "the badger"})
    with served.in_process() as agent:
        assert agent.query(NEAREST, {"q": "the badger"}) == before
    assert before[0]["_id"] == "n1"
    assert embedder.seen == ["badger", "the badger", "the badger"]


def test_until_embeddings_are_ready_it_says_so_and_keywords_work(tmp_path, embedder, monkeypatch):
    monkeypatch.setattr(embeddings, "WAIT_SECONDS", 0.05)
    embedder.open.clear()
    with site(tmp_path, notes("fox", "dog", "hidden"), {"groqFilter": '_id != "n2"'}).in_process() as agent:
        text, failed = agent.call("groq_query", {"query": NEAREST, "params": {"q": "fox"}})
        assert failed and "not ready: 0 of 2 documents" in text
        assert agent.query('*[text match text::query("foxes")]._id') == ["n0"]
        embedder.open.set()
        wait_until(lambda: len(embedder.seen) == 2, "the background work")


def test_a_model_that_cannot_be_loaded_is_reported_and_tried_again(tmp_path, embedder, monkeypatch, caplog):
    def missing(name):
        raise FileNotFoundError("/models/secret-place")

    monkeypatch.setattr(worker, "RETRY_SECONDS", 0.05)
    monkeypatch.setattr(model, "OnnxModel", lambda name: loader(name))
    loader = missing
    call = ("groq_query", {"query": NEAREST, "params": {"q": "fox"}})
    with site(tmp_path, notes("fox")).in_process() as agent:
        text, failed = agent.call(*call)
        assert failed and "unavailable" in text and "secret-place" not in text
        assert "secret-place" in caplog.text
        loader = lambda name: embedder  # noqa: E731
        wait_until(lambda: not agent.call(*call)[1], "the next try")


def test_an_endpoint_without_it_neither_teaches_nor_runs_it(tmp_path, embedder):
    served = site(tmp_path, notes("fox"))
    served.write_endpoint("plain")
    with served.in_process() as agent:
        assert "semanticSimilarity" not in agent.at("plain").text("initial_context")
        text, failed = agent.at("plain").call("groq_query", {"query": NEAREST, "params": {"q": "fox"}})
        assert failed and "not enabled" in text
        assert embedder.seen == []
        assert "semanticSimilarity" in agent.text("initial_context")


def test_without_the_extra_the_endpoint_is_closed(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(search, "find_spec", lambda name: None)
    with site(tmp_path, notes("fox")).in_process() as agent:
        assert agent.post("tools/list").status_code == 503
    assert "vitrine-mcp[semantic]" in caplog.text


texts = st.lists(st.sampled_from(["fox", "foxes", "dog", "red", "the", "runs", "owl"]), max_size=12).map(" ".join)
shown = st.fixed_dictionaries({"title": texts}, optional={"body": st.fixed_dictionaries({"text": texts})})
SEARCHES = [
    "* | score([title, notes, body.notes] match text::query($q)) {_id, _score}",
    "* | score(@ match text::query($q)) [0...3] {_id, _score}",
    "*[body match text::query($q)] | score(boost(title match text::query($q), 2), title match $q) {_id, _score}",
    "* | score(next->title match text::query($q)) {_id, _score}",
    NEAREST,
    "* | score(body match text::query($q), text::semanticSimilarity($q)) [0...4] {_id, _score}",
]


def test_hidden_content_moves_no_score(tmp_path, embedder):
    """One endpoint hides drafts, documents and fields. Another has a source in which they never existed."""
    sources = {"content": {"file": "content.ndjson"}, "clean": {"file": "clean.json"}}
    served = site(tmp_path, [], {"groqFilter": "!defined(secret)", "hiddenFields": {"*": ["notes"]}}, sources=sources)
    served.write_endpoint("clean", sources=["clean"], semanticSearch=True)
    served.write_endpoint("everything", perspective="raw", semanticSearch=True)

    @settings(max_examples=30)
    @given(
        st.lists(st.tuples(shown, texts, st.booleans()), min_size=1, max_size=8),
        texts,
        st.sampled_from(["", "fo*", "-owl"]),
    )
    def check(rows, question, operator):
        clean, stored = [], []
        for number, (fields, hidden_text, is_shown) in enumerate(rows):
            document = {"_id": f"d{number}", "_type": "page", "next": {"_ref": f"d{number + 1}"}, **fields}
            clean += [document] * is_shown
            whole = document | {"notes": hidden_text} | ({} if is_shown else {"secret": True})
            if "body" in whole:
                whole["body"] = whole["body"] | {"notes": hidden_text}
            stored += [whole, document | {"_id": f"drafts.d{number}", "title": hidden_text}]
        served.write_documents(stored)
        (tmp_path / "clean.json").write_text(json.dumps(clean))
        for query in SEARCHES:
            call = {"query": query, "params": {"q": f"{question} {operator}"}}
            agent.at("everything").text("groq_query", call)  # so that shared indexes hold what is hidden
            for url in ({}, {"groqFilter": '_id != "d1"'}):
                assert agent.text("groq_query", call, **url) == agent.at("clean").text("groq_query", call, **url)

    with served.in_process() as agent:
        check()


def test_a_knowledge_base_uses_it_and_says_when_it_cannot_yet(tmp_path, embedder, monkeypatch):
    served = site(tmp_path, [], sources={"content": {"knowledgeBase": "help"}})
    (tmp_path / "help").mkdir()
    (tmp_path / "help" / "fox.md").write_text("About foxes.")
    assert vitrine("index", tmp_path / "help", "--knowledge-base", "help", "--config", served.config).returncode == 0
    call = {"knowledgeBase": "content", "query": "fox"}
    monkeypatch.setattr(embeddings, "WAIT_SECONDS", 0.05)
    embedder.open.clear()
    with served.in_process() as agent:
        text = agent.text("knowledge_base_search", call)
        assert "`fox`" in text and "keyword alone" in text
        embedder.open.set()
        wait_until(lambda: "keyword alone" not in agent.text("knowledge_base_search", call), "the embeddings")


def test_the_real_model_finds_what_no_word_names(tmp_path):
    needs.module("onnxruntime")
    try:
        needs.module("huggingface_hub").hf_hub_download(Settings().semantic_model, "onnx/model.onnx")
    except OSError:
        needs.missing("needs the default model, from the Hugging Face hub")
    long_manual = "The quarterly report lists invoices and tax. " * 80 + "Puppies need their vaccinations. " * 30
    documents = notes("Send the parcel back within 30 days for a refund.", "Our oven bakes bread.", long_manual)
    with site(tmp_path, documents).in_process() as agent:
        call = {"query": NEAREST, "params": {"q": "warming up"}}
        while (outcome := agent.call("groq_query", call))[1] and "not ready" in outcome[0]:
            pass  # each call waits a few seconds
        for question, expected in {"I want my money returned": "n0", "dog health": "n2", "cooking": "n1"}.items():
            assert agent.query(NEAREST, {"q": question})[0]["_id"] == expected


GERMAN = "Das Paket kann innerhalb von 30 Tagen ohne Angabe eines Grundes zurückgeschickt werden."


@pytest.mark.parametrize(
    ("text", "endpoint", "settings", "expected"),
    [
        ("Send the parcel back.", {}, {}, search.ENGLISH_MODEL),
        ("Send the parcel back.", {"language": "japanese"}, {}, search.MULTILINGUAL_MODEL),
        (GERMAN, {}, {}, search.MULTILINGUAL_MODEL),
        (GERMAN, {"hiddenFields": {"note": ["text"]}}, {}, search.ENGLISH_MODEL),
        (GERMAN, {"language": "german"}, {"semanticModel": "our/own"}, "our/own"),
    ],
)
def test_the_model_suits_the_language_of_what_the_endpoint_shows(
    tmp_path, embedder, monkeypatch, text, endpoint, settings, expected
):
    loaded = []
    for kind in ("OnnxModel", "BertModel"):
        monkeypatch.setattr(model, kind, lambda name: loaded.append(name) or embedder)
    with site(tmp_path, notes(text), endpoint, **settings).in_process() as agent:
        agent.query(NEAREST, {"q": "parcel"})
    assert loaded == [expected]
