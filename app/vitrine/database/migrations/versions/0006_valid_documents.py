"""Has the database refuse a row of `documents` that is no document, since one such row closes its whole dataset.

Triggers check only what is written from now on. So a bad row that is there already stays, to be mended or deleted.
"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_POSTGRESQL = r"""
CREATE FUNCTION vitrine_document_fault(id text, document json) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    body jsonb;
BEGIN
    IF id = '' THEN
        RETURN 'has an empty id';
    ELSIF json_typeof(document) <> 'object' THEN
        RETURN 'is not a JSON object';
    ELSIF getdatabaseencoding() <> 'UTF8' AND strpos(document::text, '\u') > 0 THEN
        RETURN NULL;  -- SQL_ASCII cannot decode the escape, so this row is left to the gateway's own check
    END IF;
    -- jsonb refuses \u0000, which a document may hold. It also refuses half of a surrogate pair, as the gateway does.
    body := replace(document::text, '\u0000', '\u0001');
    RETURN CASE
        WHEN body -> '_id' <> to_jsonb(replace(id, '\u0000', '\u0001')) THEN 'has an _id that is not its id'
        WHEN jsonb_typeof(body -> '_type') <> 'string' THEN 'has a _type that is not a string'
        WHEN body @? 'strict $.**{100} ? (@.type() == "object" || @.type() == "array")'
            THEN 'is nested more than 100 deep'
        WHEN body @? 'strict $.** ? (@ > 1.7976931348623158e308 || @ < -1.7976931348623158e308)'
            THEN 'has a number that is too large'
    END;
END $$;

CREATE FUNCTION vitrine_refuse_document() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    RAISE check_violation USING MESSAGE = 'The row ' || quote_literal(NEW.id) || ' of the dataset ' || NEW.dataset
        || ' ' || vitrine_document_fault(NEW.id, NEW.document);
END $$;

GRANT EXECUTE ON FUNCTION vitrine_document_fault TO PUBLIC;  -- every writer runs it, whatever the default rights

-- AFTER with a condition, so that a good row queues nothing, and COPY still inserts in batches.
CREATE TRIGGER checked AFTER INSERT OR UPDATE OF id, document ON documents FOR EACH ROW
WHEN (vitrine_document_fault(NEW.id, NEW.document) IS NOT NULL) EXECUTE FUNCTION vitrine_refuse_document();
"""

_TEXT = "CAST(NEW.document AS text)"
_TOO_DEEP = f"""
    length({_TEXT}) - length(replace(replace({_TEXT}, '{{', ''), '[', '')) > 100 AND EXISTS (
        WITH RECURSIVE nested(depth, body) AS (
            SELECT 1, {_TEXT} UNION ALL
            SELECT depth + 1, value FROM nested, json_each(body) WHERE depth <= 100 AND type IN ('object', 'array')
        ) SELECT 1 FROM nested WHERE depth > 100)"""
# An escaped high surrogate that no low one follows, and a low one that follows no high one. GLOB cannot negate more
# than one character, so there is a pattern for each place at which the other half can fail to match.
_HALF_PAIRS = [
    *(rf"*\ud[89ab]??{after}*" for after in (r"[^\]", r"\[^u]", r"\u[^d]", r"\ud[^c-f]")),
    *(rf"*{before}\ud[c-f]*" for before in (r"[^\]?????", "[^u]????", "[^d]???", "[^89ab]??")),
]
_HAS_HALF_PAIR = rf"""
    {_TEXT} LIKE '%\ud%' AND (
        SELECT {" OR ".join(f"escapes GLOB '{pattern}'" for pattern in _HALF_PAIRS)}
        FROM (SELECT '      ' || lower(replace({_TEXT}, '\\', '__')) AS escapes))"""

# In order, since the later ones can be asked only of valid JSON.
_SQLITE_FAULTS = {
    "has an empty id": "NEW.id = ''",
    "is not JSON": f"NOT json_valid({_TEXT}) OR instr(CAST(NEW.document AS blob), x'00')",
    "is not a JSON object": f"json_type({_TEXT}) <> 'object'",
    "has an _id that is not its id": (
        f"EXISTS (SELECT 1 FROM json_each({_TEXT}) WHERE key = '_id' AND (type <> 'text' OR atom <> NEW.id))"
    ),
    "has a _type that is not a string": (
        f"EXISTS (SELECT 1 FROM json_each({_TEXT}) WHERE key = '_type' AND type <> 'text')"
    ),
    "is nested more than 100 deep": _TOO_DEEP,
    "has a number that is too large": f"EXISTS (SELECT 1 FROM json_tree({_TEXT}) WHERE atom IN (9e999, -9e999))",
    "has half of a surrogate pair": _HAS_HALF_PAIR,
}


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute(sa.text(_POSTGRESQL))
        return
    cases = " ".join(f"WHEN {test} THEN RAISE(ABORT, 'The row {fault}')" for fault, test in _SQLITE_FAULTS.items())
    for name, event in {"insert": "INSERT", "update": "UPDATE OF id, document"}.items():
        # `pending_changes` has a row only during Vitrine's own bulk imports, whose documents are checked already.
        op.execute(f"""
            CREATE TRIGGER documents_check_{name} BEFORE {event} ON documents
            WHEN NOT EXISTS (SELECT 1 FROM pending_changes) BEGIN SELECT CASE {cases} END; END""")
