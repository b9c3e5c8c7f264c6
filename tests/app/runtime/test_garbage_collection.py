import gc
import weakref

from tests.databases import wait_until
from vitrine.content.perspectives import Perspectives
from vitrine.runtime.garbage_collection import RARE_FULL_COLLECTION, deferring_full_collections, loading


def test_loaded_documents_are_out_of_the_collectors_sight():
    document = {"_id": "a", "body": [{"children": [[]]}]}
    Perspectives([document])
    assert not any(map(gc.is_tracked, [document, document["body"], document["body"][0]["children"][0]]))
    assert gc.isenabled()


def test_documents_outlive_their_source_only_until_a_thread_has_freed_them():
    class Text(str):
        __slots__ = ("__weakref__",)

    perspectives = Perspectives([{"_id": "a", "title": Text("Hello")}])
    title = weakref.ref(perspectives.dataset("published").query("*[0].title"))
    assert title() == "Hello"
    del perspectives
    wait_until(lambda: title() is None, "the documents to be freed", 30)


def test_a_setting_lasts_until_its_last_user_has_left():
    wait_until(lambda: gc.get_threshold()[2] < RARE_FULL_COLLECTION, "earlier tests' values to be freed")
    usual = gc.get_threshold()
    with loading, deferring_full_collections:
        with loading, deferring_full_collections:
            pass
        assert not gc.isenabled() and gc.get_threshold() > usual
    assert gc.isenabled()
    wait_until(lambda: gc.get_threshold() == usual, "the usual thresholds")
