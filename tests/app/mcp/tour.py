"""What every real client does on the event export, and what it must see."""

import json

TOOLS = ["initial_context", "schema_explorer", "groq_query", "array_field_reader", "search", "fetch"]
EXPORT = "content/event/export.tar.gz"
CALLS = [
    ("initial_context", {}),
    ("schema_explorer", {"type": "talk"}),
    ("groq_query", {"query": "*[slug.current == $slug][0].name", "params": {"slug": "harshad-irem"}}),
    (
        "array_field_reader",
        {"mode": "range", "documentId": "5b599d7c-5918-4a8b-a83c-c8b2af9b12da", "field": "schedule"},
    ),
    ("search", {"query": "talk about accessibility"}),
    ("fetch", {"id": "5b599d7c-5918-4a8b-a83c-c8b2af9b12da"}),
    ("groq_query", {"query": "*["}),
    ("no_such_tool", {}),
]


def check(seen, version):
    assert (seen["version"], seen["tools"]) == (version, TOOLS)
    context, schema, name, schedule, found, stage, bad_query, unknown = seen["answers"]
    assert not any(answer["failed"] for answer in (context, schema, name, schedule, found, stage))
    assert bad_query["failed"]
    assert "speaker" in context["text"]
    assert "speakers" in schema["text"]
    assert json.loads(name["text"])["result"] == "Harshad İrem"
    assert [entry["item"]["_type"] for entry in json.loads(schedule["text"])["items"]] == ["reference"] * 4
    assert json.loads(found["text"])["results"][0]["title"] == "How To Do Proper Accessibility"
    assert json.loads(stage["text"])["title"].startswith("Stage")
    assert unknown == {"code": -32602}
