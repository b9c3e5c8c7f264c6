"""Every answer is byte for byte what it would be if the hidden documents and fields had never existed.

The hidden content is deleted here by plain Python, which shares no code with the gateway.
"""

import asyncio
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from tests import needs
from tests.serving import Site
from vitrine.auth.authorization import EndpointRequest
from vitrine.auth.caller import Caller
from vitrine.mcp.service import ToolCall
from vitrine.service.endpoint_service import EndpointService
from vitrine.service.gateway import Gateway
from vitrine.settings.config import load_settings

CALLER = Caller("test", "test", "agent", frozenset({"*"}), {"tenant": "acme"})
IDS = ["a", "b", "c", "d", "e.1", "f.1"]
STORED_IDS = [
    *IDS,
    *IDS,
    "drafts.a",
    "drafts.b",
    "drafts.z",
    "drafts.e.1",
    "versions.spring.a",
    "versions.spring.c",
    "secrets.key",
]
ASSETS = ["sanity.imageAsset", "cms.asset"]
TYPES = ["post", "post", "person", "person", "memo", "system.group", *ASSETS]

texts = st.sampled_from(["red fox", "red hen", "blue fox", "green"])
references = st.builds(lambda to: {"_type": "reference", "_ref": to}, st.sampled_from(STORED_IDS))
parts = st.fixed_dictionaries({}, optional={"note": texts, "cost": st.integers(0, 2), "link": references})
blocks = st.builds(
    lambda style, text, inline: {
        "_type": "block",
        "style": style,
        "children": [{"_type": "span", "text": text}, inline],
    },
    st.sampled_from(["h2", "normal"]),
    texts,
    references,
)
fields = st.fixed_dictionaries(
    {"_type": st.sampled_from(TYPES), "link": references, "title": texts},
    optional={
        "tenant": st.sampled_from(["acme", "acme", "other"]),
        "rank": st.integers(0, 3) | st.none(),
        "note": texts,
        "links": st.lists(references, max_size=3),
        "part": parts,
        "parts": st.lists(parts, max_size=3),
        "body": st.lists(blocks, max_size=3),
        "_system": st.just({"delete": True}),
    },
)
datasets = st.dictionaries(st.sampled_from(STORED_IDS), fields, min_size=4).map(
    lambda by_id: [{"_id": key, **value} for key, value in by_id.items()]
)

FILTERS = {
    None: lambda d, everything: True,
    '_type == "post"': lambda d, everything: d["_type"] == "post",
    '_type != "memo" || rank == 1': lambda d, everything: d["_type"] != "memo" or d.get("rank") == 1,
    '_type in ["person", "cms.asset"] || rank == 1': lambda d, everything: (
        d["_type"] in ("person", "cms.asset") or d.get("rank") == 1
    ),
    "tenant == $claims.tenant": lambda d, everything: d.get("tenant") == "acme",
    "rank > 0": lambda d, everything: (d.get("rank") or 0) > 0,
    "!defined(note)": lambda d, everything: "note" not in d,
    'link->_type != "person"': lambda d, everything: everything.get(d["link"]["_ref"], {}).get("_type") != "person",
    '!(_id in *[_type == "memo"].link._ref)': lambda d, everything: all(
        other["link"]["_ref"] != d["_id"] for other in everything.values() if other["_type"] == "memo"
    ),
}
LISTED_TYPES = {'_type == "post"': ["post"], '_type in ["person", "cms.asset"] || rank == 1': ["person", "cms.asset"]}
PRIVATE_IDS = {(): [], ("e.*",): ["e.1"], ("f.1",): ["f.1"], ("*",): ["e.1", "f.1"]}
HIDDEN_PATHS = [
    *("note", "rank", "link", "links", "title", "part", "part.note", "parts.cost", "parts.link"),
    *("_ref", "link._ref", "links._ref", "body", "body.style"),
]
ITEM_FILTERS = {
    "parts[cost != 1]": lambda item: item.get("cost") != 1,
    'parts[note match "red"]': lambda item: "red" in item.get("note", ""),
    "part[cost > 0]": lambda item: item.get("cost", 0) > 0,
    'links[!(_ref in ["a", "b"])]': lambda item: item["_ref"] not in ("a", "b"),
    'link[_ref < "c"]': lambda item: item["_ref"] < "c",
    'parts.link[_ref >= "c"]': lambda item: item["_ref"] >= "c",
}
hidden_fields = st.dictionaries(
    st.sampled_from(["*", "post", "person"]),
    st.lists(st.sampled_from(HIDDEN_PATHS) | st.sampled_from(list(ITEM_FILTERS)), min_size=1, max_size=3),
)
VISIBLE_PATHS = [*HIDDEN_PATHS, "parts", "parts.note", "parts.link._ref", "title.text"]
visible_fields = st.dictionaries(
    st.sampled_from(["post", "person", "cms.asset"]), st.lists(st.sampled_from(VISIBLE_PATHS), max_size=4)
)

paths = st.sampled_from(
    [
        *("_id", "_type", "_url", "title", "note", "rank", "tenant", "part", "part.note", "parts[].cost", "link._ref"),
        *("link->_id", "link->note", "link->link->title", "links[]->_id", "parts[].link->rank", "count(parts)"),
    ]
)
values = st.sampled_from(["null", "1", '"a"', '"b"', '"post"', '"red fox"', '"acme"'])
conditions = st.recursive(
    st.one_of(
        st.builds("{} {} {}".format, paths, st.sampled_from(["==", "!=", "<", ">="]), values),
        st.builds("{} in {}".format, values, paths),
        st.builds("defined({})".format, paths),
        st.builds('{} match "{}"'.format, paths, st.sampled_from(["fox", "re*"])),
        st.builds('references("{}")'.format, st.sampled_from(IDS)),
        st.just("count(*[references(^._id)]) > 0"),
    ),
    lambda inner: (
        st.builds("!({})".format, inner) | st.builds("({} {} {})".format, inner, st.sampled_from(["&&", "||"]), inner)
    ),
    max_leaves=3,
)
selections = st.builds(
    "{}{}".format,
    st.just("*") | st.builds("*[{}]".format, conditions),
    st.one_of(
        st.just(""),
        st.builds(" | order({} desc)[0...3]".format, paths),
        st.builds(' | score({} match text::query("red fox"))'.format, st.sampled_from(["title", "note", "parts", "@"])),
    ),
)
queries = st.one_of(
    selections,
    st.builds("count({})".format, selections),
    st.builds('{}{{"value": {}}}'.format, selections, paths),
    st.builds('{}{{..., "to": link->, "all": links[]->{{...}}}}'.format, selections),
    st.builds('{}{{"others": *[_id != ^._id && {}]._id}}'.format, selections, conditions),
    st.builds('count(*[{} == "{}"])'.format, paths, st.sampled_from(["Red fox", "gren", "hen"])),
    st.builds('*{{"value": {}({})}}'.format, st.sampled_from(["dateTime", "pt::text"]), paths),
    st.builds('{{"_ref": "{}"}}->'.format, st.sampled_from(STORED_IDS)),
    st.sampled_from(["*[_type == 'mem']{not, titel}", "*[tenant == 'othe']", "$claims", "releases::all()", "*[nope"]),
)
calls = st.one_of(
    st.builds(lambda query: ("groq_query", {"query": query}), queries),
    st.builds(
        lambda words, kind: ("search", {"query": words, "type": kind}),
        texts
        | st.sampled_from(["gren", "bleu fox", '"red fox"', "hen -red", "acme", "re*", "gren hen", "„red hen“ link"]),
        st.none() | st.sampled_from([*TYPES, "mem"]),
    ),
    st.builds(
        lambda document, section: ("fetch", {"id": document, "section": section}),
        st.sampled_from(STORED_IDS),
        st.sampled_from([None, None, "parts", "red fox"]),
    ),
    st.builds(lambda kind: ("schema_explorer", {"type": kind}), st.sampled_from(TYPES)),
    st.builds(
        lambda mode, document, field: ("array_field_reader", {"mode": mode, "documentId": document, "field": field}),
        st.sampled_from(["outline", "range"]),
        st.sampled_from(STORED_IDS),
        st.sampled_from(["parts", "links", "part.note"]),
    ),
)
REFERRERS = '*{"from": *[references(^._id)]._id}'
ALWAYS = [
    ("initial_context", {}),
    ("search", {"query": "red fox green", "limit": 20}),
    ("groq_query", {"query": '*{..., "to": link->}'}),
    ("groq_query", {"query": REFERRERS}),
]


def in_perspective(documents, perspective):
    if perspective == "raw":
        return {d["_id"]: d for d in documents}
    shown = {d["_id"]: d for d in documents if not d["_id"].startswith(("drafts.", "versions."))}
    prefix = {"published": "nothing.", "drafts": "drafts.", "spring": "versions.spring."}[perspective]
    for document in (d for d in documents if d["_id"].startswith(prefix)):
        key = document["_id"].removeprefix(prefix)
        shown[key] = document | {"_id": key, "_originalId": document["_id"]}
        if perspective == "spring" and "_system" in document:
            del shown[key]
    return shown


def without(value, hidden_paths, anywhere):
    if isinstance(value, list):
        return [without(item, hidden_paths, anywhere) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: without(item, [path[1:] for path in hidden_paths if path[:1] == [key]], anywhere)
        for key, item in value.items()
        if key not in anywhere and [key] not in hidden_paths
    }


def without_items(value, rules, path=()):
    """`rules` has each filtered path, and whether it applies at any depth."""

    def is_hidden(item, at):
        names = ".".join(at), at[-1]
        return any(rule.split("[")[0] == names[anywhere] and ITEM_FILTERS[rule](item) for rule, anywhere in rules)

    if isinstance(value, list):
        return [without_items(item, rules, path) for item in value if not is_hidden(item, path)]
    if not isinstance(value, dict):
        return value
    return {
        key: without_items(item, rules, (*path, key))
        for key, item in value.items()
        if isinstance(item, list) or not is_hidden(item, (*path, key))
    }


def only(value, listed):
    if isinstance(value, list):
        return [only(item, listed) for item in value]
    kept = {}
    for key, item in value.items():
        below = [path[1:] for path in listed if path[0] == key]
        if [] in below or key in ("_id", "_type", "_originalId"):
            kept[key] = item
        elif below and isinstance(item, dict | list):
            kept[key] = only(item, below)
    return kept


def with_shown_fields(document, hidden, listed):
    everywhere, own = hidden.get("*", []), hidden.get(document["_type"], [])
    rules = [(rule, rule in everywhere and "." not in rule) for rule in everywhere + own if rule in ITEM_FILTERS]
    anywhere = [name for name in everywhere if "." not in name]
    document = without(without_items(document, rules), [path.split(".") for path in everywhere + own], anywhere)
    if document["_type"] not in listed:
        return document
    return only(document, [path.split(".") for path in listed[document["_type"]]])


def targets(value):
    if isinstance(value, dict) and "_ref" in value:
        return {value["_ref"]}
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return set().union(*map(targets, items))


def without_unused_assets(documents):
    kept = [d for d in documents if d["_type"] not in ASSETS]
    while used := [d for d in documents if d not in kept and d["_id"] in targets(kept)]:
        kept += used
    return kept


def visible(documents, perspective, groq_filter, hidden, listed, private_ids, assets):
    shown = in_perspective(documents, perspective).items()
    everything = {key: d for key, d in shown if key != "secrets.key" and d["_type"] != "system.group"}
    withheld = {"e.1", "f.1"}.difference(PRIVATE_IDS[private_ids])
    left = [
        with_shown_fields(d, hidden, listed)
        for d in everything.values()
        if FILTERS[groq_filter](d, everything)
        and (d["_id"].removeprefix("drafts.") not in withheld or d["_type"] in LISTED_TYPES.get(groq_filter, ()))
    ]
    return left if assets == "all" else without_unused_assets(left)


def as_stored(document):
    stored = document | {"_id": document.get("_originalId", document["_id"])}
    return {name: value for name, value in stored.items() if name != "_originalId"}


async def answers(documents, endpoint, url, tool_calls):
    with TemporaryDirectory() as folder:
        gateway = Gateway(load_settings(Site(folder, documents, endpoint).config))
        service = await EndpointService.connect(
            gateway, EndpointRequest.by(CALLER, "default", url), gateway.database.revisions()
        )
        return [await service.call_tool(ToolCall(*call)) for call in tool_calls]


@settings(max_examples=300 if needs.are_mandatory() else 100)  # CI can wait for more
@given(
    datasets,
    st.sampled_from(["published", "drafts", "raw", "spring"]),
    st.sampled_from(list(FILTERS)),
    hidden_fields,
    visible_fields,
    st.sampled_from(list(PRIVATE_IDS)),
    st.sampled_from(["referenced", "referenced", "all"]),
    st.sampled_from([{}, {"linkResolver": '"/" + coalesce(note, link->title, _id)'}]),
    st.just({}) | st.fixed_dictionaries({"groqFilter": conditions}),
    st.lists(calls, min_size=4, max_size=8),
)
def test_answers_are_those_of_a_dataset_without_the_hidden_content(
    documents, perspective, groq_filter, hidden, listed, private_ids, assets, links, url, tool_calls
):
    # Under a URL's filter, assets follow the documents that it keeps, so that rule must apply on both sides.
    plain = {"perspective": perspective, "privateIds": ["*"], "assets": assets if url else "all"} | links
    guarded = plain | {"hiddenFields": hidden, "visibleFields": listed, "privateIds": private_ids, "assets": assets}
    guarded["absentNames"] = [*VISIBLE_PATHS, "cost", "text"]  # a small dataset may lack one, and have one like it
    guarded |= {"groqFilter": groq_filter} if groq_filter else {}
    remaining = list(map(as_stored, visible(documents, perspective, groq_filter, hidden, listed, private_ids, assets)))

    through_the_boundary = asyncio.run(answers(documents, guarded, url, ALWAYS + tool_calls))

    assert through_the_boundary == asyncio.run(answers(remaining, plain, url, ALWAYS + tool_calls))
    assert not any(answer.is_error for answer in through_the_boundary[: len(ALWAYS)])
