from itertools import permutations

import pytest

from vitrine.connectors.sanity.events import EventReader
from vitrine.connectors.sanity.sequencing import GAP_SECONDS, Mutation, Sequencer
from vitrine.runtime.errors import Unavailable

LATER = GAP_SECONDS + 1


def change(previous, revision, document_id="a", transaction=None, size=1):
    document = revision and {"_id": document_id, "_rev": revision}
    return Mutation(document_id, previous is None, previous, document, transaction, size, arrived=0)


def outcome(states, exported, order):
    held = states[exported]
    sequencer = Sequencer({"a": held} if held else {})
    for position in order:
        for document in sequencer.take([change(states[position], states[position + 1])]).values():
            held = document and document["_rev"]
    try:
        sequencer.complete_until(LATER)
    except Unavailable:
        return "catch up"
    return held


EDITED = ["r0", "r1", "r2", "r3", "r4"]
LIVES = [EDITED, [None, "r1", "r2", "r3", None], ["r0", "r1", None, "r3", "r4"], [None, "r1", None, "r3", None]]


@pytest.mark.parametrize("states", LIVES)
@pytest.mark.parametrize("exported", range(5))
def test_events_lead_to_the_last_state_wherever_the_export_fell(states, exported):
    assert outcome(states, exported, range(4)) == states[-1]
    # Once a document has been absent, some orders cannot be told from a gap. None may end in a wrong state.
    allowed = {states[-1]} if states is EDITED else {states[-1], "catch up"}
    assert {outcome(states, exported, order) for order in permutations(range(4))} <= allowed


def test_a_missing_event_holds_the_heartbeat_back_and_then_is_a_gap():
    sequencer = Sequencer({"a": "r0"})
    assert sequencer.take([change("r1", "r2")]) == {}
    assert sequencer.complete_until(1) == 0
    with pytest.raises(Unavailable, match="skipped"):
        sequencer.complete_until(LATER)


def test_a_transaction_is_released_whole():
    sequencer = Sequencer({"drafts.a": "r0"})
    assert sequencer.take([change(None, "r1", "a", "publish", 2)]) == {}
    assert sequencer.complete_until(1) == 0
    changes = sequencer.take([change("r0", None, "drafts.a", "publish", 2)])
    assert changes == {"a": {"_id": "a", "_rev": "r1"}, "drafts.a": None}


def test_events_are_read_wherever_the_chunks_break():
    stream = ':\n\nevent: welcome\r\ndata: {}\r\n\r\nid: 1\nevent: mutation\ndata: "a\u2028b"\ndata:2\n\n'.encode()
    for size in 1, 7, 1000:
        reader = EventReader()
        events = [event for start in range(0, len(stream), size) for event in reader.feed(stream[start : start + size])]
        assert events == [("welcome", b"{}"), ("mutation", '"a\u2028b"\n2'.encode())]
