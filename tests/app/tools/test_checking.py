import re

import pytest

from tests.tooling import SAMPLES, Content, block, cases, reference, sample
from vitrine.runtime.errors import Unavailable
from vitrine.tools import checking
from vitrine.tools.checking import checker
from vitrine.tools.checking.result_checks import result_proves_query
from vitrine_groq import QueryError, parse, syntax, to_groq


def post(number, **fields):
    return {
        "_id": f"post{number}",
        "_type": "post",
        "title": f"Post {number}",
        "slug": {"_type": "slug", "current": f"p{number}"},
        "status": ["draft", "published"][number % 2],
        "views": number,
        "date": f"2024-01-0{number + 1}T00:00:00Z",
        "author": reference("ada"),
        "editors": [reference("ada")],
        "tags": [f"tag{number}"],
        "seo": {"summary": f"s{number}"},
        "body": [block(f"Text {number}"), {"_type": "callout", "tone": "calm"}],
        "empty": [],
        "lost": reference("nobody"),
    } | fields


DOCUMENTS = [*map(post, range(4)), post(4, rare=True), {"_id": "ada", "_type": "person", "name": "Ada"}]
BLOG = Content(DOCUMENTS)


@pytest.mark.parametrize(
    ("query", "mended"),
    [
        ('*[_type == "psot"]{title}', '`_type == "post"`'),
        ('*[_type in ["post", "persons"]]', '`_type == "person"`'),
        ('*[_type == "zebra"]', "The types: person, post."),
        ('*[_type == "post"]{titel}', "No post has the field `titel`. Did you mean `title`?"),
        ('*[_type == "person"]{title}', "No person has the field `title`. The fields: name."),
        ('*[_type == "post"] | order(veiws desc)', "`views`"),
        ('*[_type == "post"]{title} | order(views)', "`views` is not in the projection before it"),
        ('*[_type == "post"].seo.sumary', "`seo.summary`"),
        ('*[_type == "post"]{"by": author->nmae}', "`author->name`"),
        ('*[_type == "post"]{"by": author.name}', "Write `author->name`"),
        ('*[_type == "post"]{"by": author.nmae}', "Write `author->name`"),
        ('*[_type == "post"]{author{name}}', "`author->{name}`"),
        ('*[_type == "post"]{"by": editors[].name}', "Write `editors[]->name`"),
        ('*[_type == "post"]{"by": editors.name}', "Write `editors[]->name`"),
        ('*[_type == "post"]{"by": editors->name}', "Write `editors[]->`"),
        ('*[_type == "post"]{"by": author[]->name}', "not an array"),
        ('*[_type == "post"]{"s": seo->summary}', "Write `seo.` for `seo->`"),
        ('*[_type == "post"]{"t": title.en}', "Write `title` alone"),
        ('*[slug == "p1"]', "Write `slug.current`"),
        ('*["p1" == slug]', "Write `slug.current`"),
        ('*[slug in ["p1"]]', "Write `slug.current`"),
        ('*[tags == "tag1"]', 'Write `"tag1" in tags`'),
        ('*[tags != "tag1"]', 'Write `!("tag1" in tags)`'),
        ('*[tags in ["tag1"]]', 'Write `count(tags[@ in ["tag1"]]) > 0`'),
        ('*[editors[]->name == "Ada"]', 'Write `"Ada" in editors[]->name`'),
        ('*[author == "ada"]', "Write `author._ref`"),
        ('*["ada" in editors]', "Write `editors[]._ref`"),
        ('*[_type == "person"]{"n": count(*[author == ^._id])}', "Write `author._ref`"),
        ('*[views == "1"]', "without quotes"),
        ('*[date > dateTime("2024-01-01T00:00:00Z")]', "`dateTime()` round both sides"),
        ('*["Post" in title]', "`in` needs an array"),
        ('*[body match "text"]', "Write `pt::text(body)`"),
        ('*[_type == "post"] | order(slug)', "Write `slug.current`"),
        ('*[status == "Published"]', 'Did you mean "published"?'),
        ('*[status != "drafts"]', 'Did you mean "draft"?'),
        ('*[_type != "psot"]', '`_type == "post"`'),
        ('*[_type == "post" && tags[@ match "tag1"]]', "Write `count(tags[…]) > 0`"),
        ('*[_type == "post" && !seo]', "Write `defined(seo)`"),
        ('*[status == "live"]', 'Its values: "draft", "published".'),
        ('*[_type == "post"].body[_type == "callout"].ton', "tone`"),
        ('*[_type == "post"].body[_type == "calout"]', 'Did you mean "callout"?'),
        ('*{_type == "person" => {views}}', "No person has the field `views`"),
        ('*[_type == "person"]{"posts": *[_type == "post" && title == ^.nam]}', "`^.name`"),
    ],
)
def test_a_mistake_draws_one_warning_with_the_mended_form(query, mended):
    (warning,) = BLOG.warnings(query)
    assert mended in warning


@pytest.mark.parametrize(
    "query",
    [
        '*[_type == "post"]{rare}',
        '*[_type in ["post", "person"]]{title, name}',
        '*[(_type == "post" && views > 1) || (_type == "person" && name == "Ada")]',
        '*{"label": select(_type == "post" => title, name)}',
        '*[_type == "post"]{..., "slug": slug.current}[slug == "p1"]',
        '*[_type == "post"]{"n": views} | order(n)',
        '*[_type == "post"]{..., author->}[author.name == "Ada"]',
        '*[_type == "post"]{empty[]{anything}, "x": lost->anything, body[]{_key}}',
        '*[_type == "post"]{body[]{..., _type == "video" => {url}}}',
        '*[status in ["published", "archived"]]',
        '*[status != "archived"]',
        '*[status != "unpublished"]',
        '*[_type != "sanity.imageAsset" && !(_type in ["sanity.fileAsset"])]',
        '*[_type == "post"]{..., "_type": "item"}[_type == "item"].title',
        '*[_type == "post" && (rare || !rare)]{rare => {title}}',
        '*[title == "No such post"]',
        '*[slug == null || author != null || "tag1" in tags || _id in path("a.*")]',
        '*[dateTime(date) < dateTime(now()) && date < "2025"]',
        '*[[title, tags] match "post" || body[].children[].text match "text" || tags match "tag*"]',
        '*[_type == "post"] | score([title, body] match text::query("text"), body match text::query("a"))[_score > 0]',
        '*[_type == "post"]{"x": coalesce(author, editors[0])->name}',
        '*[_type == "post"]{"r": {"_ref": author._ref}->name}',
    ],
)
def test_a_right_query_draws_none(query):
    assert BLOG.warnings(query) == []


@pytest.mark.parametrize(
    "condition",
    [
        "parts[].price > 1",
        'parts[].slug == "b"',
        'parts[].slug in ["b"]',
        'parts[].tags == "x"',
        'parts[].tags > "w"',
        'related[]->slug == "a"',
    ],
)
def test_the_mended_form_of_a_comparison_through_an_array_finds_the_document(condition):
    parts = [{"price": 2, "slug": {"current": "b"}, "tags": ["x"]}]
    shop = Content([{"_id": "a", "_type": "t", "slug": {"current": "a"}, "parts": parts, "related": [reference("a")]}])
    (warning,) = shop.warnings(f"*[{condition}]")
    mended = re.search(r"Write `(.*)`", warning)[1]
    assert shop.ask(f"*[{mended}]._id")["result"] == ["a"]


def person(number, name, born):
    bio = [{"_key": f"k{number}{code}", "language": code, "value": f"{name} in {code}"} for code in ("en-US", "de-DE")]
    return {
        "_id": f"person{number}",
        "_type": "person",
        "name": name,
        "born": born,
        "slug": {"_type": "slug", "current": name.lower().replace(" ", "-")},
        "skills": [f"{name.split()[1]} method"],
        "bio": bio,
        "motto": [{"_key": "de-DE", "value": f"Motto {number}"}],
        "panels": [{"heading": f"Panel {number}", "text": [block(f"About {name}")]}],
        "mentor": reference("person0"),
    }


def people(born="1815-12-10"):
    return Content([person(0, "Ada Lovelace", born), person(1, "Grace Hopper", "1906-12-09T00:00:00Z")])


def after_mending(content, query, wrong):
    """The result once the part of the query that is wrong is replaced by what its one warning offers."""
    (warning,) = content.warnings(query)
    mended = re.search(r"[Ww]rite `(.*?)`|Did you mean (.*)\?", warning)
    reply = content.ask(query.replace(wrong, mended[1] or mended[2]))
    assert "warnings" not in reply["meta"], reply
    return reply["result"]


@pytest.mark.parametrize(
    ("query", "wrong", "result"),
    [
        ('dateTime("2026-03-01")', 'dateTime("2026-03-01")', "2026-03-01T00:00:00Z"),
        ('dateTime("2026-03-01 09:30+02:00")', 'dateTime("2026-03-01 09:30+02:00")', "2026-03-01T07:30:00Z"),
        ('*[0]{"t": pt::text(name)}.t', "pt::text(name)", "Ada Lovelace"),
        ('count(*[pt::text(skills) match "hopper"])', "pt::text(skills)", 1),
        ('*[0]{"t": pt::text(panels)}.t', "pt::text(panels)", "About Ada Lovelace"),
        ('*[0]{"t": pt::text(bio)}.t', "pt::text(bio)", ["Ada Lovelace in en-US", "Ada Lovelace in de-DE"]),
        ('*[0]{"t": bio[_key == "de-DE"][0].value}.t', 'bio[_key == "de-DE"]', "Ada Lovelace in de-DE"),
        ('*[0]{"t": motto[language == "de-DE"][0].value}.t', "language", "Motto 0"),
        ('count(*[name == "ada lovelace"])', '"ada lovelace"', 1),
        ('count(*[name == "Aad Lovelace"])', '"Aad Lovelace"', 1),
        ('count(*[name in ["Ada Lovelase"]])', '"Ada Lovelase"', 1),
        ('count(*[name == "Hopper"])', '"Hopper"', 1),
        ('count(*[slug.current == "grace_hopper"])', '"grace_hopper"', 1),
        ('{"n": count(*[mentor->name == "Ada Lovelace "])}.n', '"Ada Lovelace "', 2),
        ('count(*["Hoper method" in skills])', '"Hoper method"', 1),
        ('count(*[count(panels[heading == "panel 1"]) > 0])', '"panel 1"', 1),
    ],
)
def test_the_mended_form_of_a_dead_end_gives_the_answer(query, wrong, result):
    assert after_mending(people(), query, wrong) == result


@pytest.mark.parametrize(
    "born",
    ["1815-12-10", "1815-12-10T10:00:00", "1815-12-10T10:00", "1815-12-10 10:00:00", "1815-12-10 10:00:00.5+01:00"],
)
def test_the_mended_form_reads_every_time_in_a_field(born):
    query = 'count(*[dateTime(born) < dateTime("2000-01-01T00:00:00Z")])'
    assert after_mending(people(born), query, "dateTime(born)") == 2


def test_times_that_have_no_mended_form_are_still_pointed_out():
    assert 'like `dateTime("2026' in people().warnings("dateTime($day)", {"day": "1 March"})[0]
    assert "as a string" in people("10/12/1815").warnings('*[dateTime(born) < dateTime("1900-01-01T00:00:00Z")]')[0]
    assert "If it counts seconds" in BLOG.warnings('*[_type == "post"]{"t": dateTime(views)}')[0]


@pytest.mark.parametrize(
    "query",
    [
        '*[name == "Ada Lovelace" && born == "1906-12-09T00:00:00Z"]',
        '*[name == "Alan Turing"]',
        '*[name != "ada lovelace" && false]',
        '*[panels[0].heading == "Panel 2"]',
        '*{"t": bio[_key == "k0de-DE"][0].value, "m": motto[_key == "de-DE"][0].value}',
        '*{"t": pt::text(panels[].text), "u": pt::text(panels[0].text[0]), "v": dateTime(now())}',
    ],
)
def test_what_only_resembles_a_dead_end_draws_no_warning(query):
    assert people().warnings(query) == []


def test_a_near_value_is_looked_up_for_each_value_of_a_parameter():
    content, query = people(), "*[name == $name][0]"
    assert content.warnings(query, {"name": "ADA LOVELACE"})[0].endswith('Did you mean "Ada Lovelace"?')
    assert content.warnings(query, {"name": "Grace Hoper"})[0].endswith('Did you mean "Grace Hopper"?')


def test_a_value_with_other_digits_is_not_taken_for_a_typo():
    shop = Content({"_id": str(n), "_type": "t", "size": "50 g"} for n in range(3))
    assert shop.warnings('*[size == "500 g"]') == ['`size` is never "500 g". Its values: "50 g".']


def test_the_deepest_query_that_parses_is_answered():
    reply = BLOG.ask("[" * 200 + "]" * 200)
    assert "warnings" not in reply["meta"] and str(reply["result"]) == "[" * 200 + "]" * 200


def test_a_result_that_holds_itself_many_times_over_is_not_walked_to_vouch_for_it():
    vast = "leaf"
    for _ in range(60):
        vast = {"a": vast, "b": vast}
    assert result_proves_query("*[0]{a, b}", {}, {"a": {"b": "leaf"}})
    assert not result_proves_query("*[0]{a, b}", {}, vast)


def test_the_check_of_a_query_ends_sooner_the_more_types_it_ranges_over(monkeypatch):
    monkeypatch.setattr(checker, "MAX_STEPS", 1000)
    content = Content({"_id": str(n), "_type": f"type{n}", "title": "T"} for n in range(100))
    fields = "title, " * 20
    assert len(content.warnings(f'*[_type == "type1"]{{{fields} titel}}')) == 1
    assert content.warnings(f"*{{{fields} titel}}") == []


def test_parameters_are_checked_by_their_values_on_each_call():
    query = "*[_type == $type && status == $status && views == $views]"
    right = {"type": "post", "status": "draft", "views": 0}
    assert BLOG.warnings(query, right) == []
    assert "psot" in BLOG.warnings(query, right | {"type": "psot"})[0]
    assert "Draft" in BLOG.warnings(query, right | {"status": "Draft"})[0]
    assert "without quotes" in BLOG.warnings(query, right | {"views": "0"})[0]
    assert BLOG.warnings("*[0][$field]", {"field": "name"}) == []
    assert "nmae" in BLOG.warnings("*[0][$field]", {"field": "nmae"})[0]


def test_a_query_is_checked_once_until_the_content_changes(monkeypatch):
    parsed = []
    monkeypatch.setattr(checking, "parse", lambda *given: parsed.append(given) or parse(*given))
    content, query = Content(DOCUMENTS), "*[slug.current == $slug]{subtitle}"
    assert all(content.warnings(query, {"slug": slug}) for slug in ("p1", "p2", "p3"))
    assert len(parsed) == 1
    content.dataset = content.dataset.apply([post(5, subtitle="New")], [])
    assert content.warnings(query, {"slug": "p1"}) == []


@pytest.mark.parametrize(
    "query",
    [
        '*[_id == "post1"][0]',
        'count(*[_type == "post" && views > 1])',
        '*[_type == "post" && "tag1" in tags][0...5]{title, "by": author->name, editors[]->{name}}',
        '*[_type == "person"]{..., "posts": *[references(^._id)].slug.current}',
    ],
)
def test_a_plain_query_with_a_full_result_does_not_wait_for_the_schema(query):
    content = Content(DOCUMENTS)
    assert content.warnings(query) == [] and content.requests == ["query"]


def test_a_remote_view_is_sampled_only_after_a_wanting_result():
    remote = Content(DOCUMENTS, sampled=2)
    assert remote.warnings('*[_type == "post"]{title, rare}') == []
    assert remote.requests == ["query"]
    (warning,) = remote.warnings('*[_type == "post"]{title, "seo": seo{sumary}}')
    assert warning.startswith("Going by a sample") and "`summary`" in warning
    assert remote.warnings('*[_type == "person" && name == "Bob"]') == []


@pytest.mark.parametrize("failure", [Unavailable("down"), QueryError("too slow")])
def test_a_result_survives_a_sample_that_fails(failure):
    async def unavailable():
        raise failure

    remote = Content(DOCUMENTS, sampled=2)
    remote.schema = unavailable
    assert "could not be checked" in remote.warnings("*[nothing]")[0]


# What real queries name, and their sample content does not have.
ABSENT = {
    "site/all-sponsors": "rank",
    "site/locales": "l10n.locale",
    "site/articles-en-US": "mainImage",
    "site/articles-de-DE": "mainImage",
    "site/articles-ja-JP": "mainImage",
    "site/article-by-slug-de-DE": "mainImage",
    "site/article-by-slug-ja-JP": "mainImage",
    "site/article-fallback": "mainImage",
    "agent/unknown-type": '"post"',
    "agent/rank-is-a-string": "in quotes",
}


@pytest.mark.parametrize("name", SAMPLES)
def test_real_queries_draw_a_warning_only_for_what_is_absent(name):
    content = Content(sample(name))
    for case in cases(name):
        warnings = content.warnings(case["query"], case.get("params"))
        assert len(warnings) == (case["name"] in ABSENT), (case["name"], warnings)
        assert all(ABSENT[case["name"]] in warning for warning in warnings)


def misspellings(query):
    """The query with each use of a field's name in turn misspelt, by a dropped, a doubled or two swapped letters."""
    tree = parse(query)
    uses = [node for node in syntax.walk(tree) if isinstance(node, syntax.Attribute)]
    for number, use in enumerate(uses):
        name = use.name
        wrong = [name[:-1], name + name[-1], name[:-2] + name[-1] + name[-2]][number % 3]

        def misspelt(node, use=use, wrong=wrong):
            node_again = syntax.rebuild(node, misspelt)
            return syntax.Attribute(node_again.base, wrong) if node is use else node_again

        yield to_groq(misspelt(tree)), wrong, name


@pytest.mark.parametrize("name", SAMPLES)
def test_each_misspelling_in_a_site_query_draws_its_warning(name):
    content, tried = Content(sample(name)), 0
    for case in cases(name):
        if not case["name"].startswith(("site/", "dashboard/")) or case["name"] == "site/locales":
            continue
        for query, wrong, right in misspellings(case["query"]):
            if right != ABSENT.get(case["name"]):
                warnings = content.warnings(query, case.get("params"))
                expected = re.compile(rf"`{wrong}`.* Did you mean `(\S*\W)?{right}`")
                assert any(map(expected.search, warnings)), (query, wrong, warnings)
                tried += 1
    assert tried > 50
