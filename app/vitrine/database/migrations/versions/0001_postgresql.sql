-- A statement notes what it changed in pending_changes. At commit, the notes become one row of `changes` and a new
-- revision. The lock on the revision's row lasts until the commit ends, so revisions are in commit order however
-- writers interleave, and writers wait for each other only then.
--
-- A revision is a count of commits followed by six random digits, so that a database restored from a backup does not
-- repeat the revisions that gateways already hold.
--
-- The functions run as their owner, so a writer needs rights on nothing but the table that it writes.

CREATE FUNCTION vitrine_publish() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT
-- pending_changes always looks empty to the planner, which would scan it once for each statement of a transaction.
SET enable_seqscan = off SET jit = off AS $$
DECLARE
    change record;
    advanced revisions;
BEGIN
    IF NOT EXISTS (SELECT FROM pending_changes WHERE id = NEW.id) THEN
        RETURN NULL;  -- published with an earlier note of this transaction
    END IF;
    FOR change IN
        WITH taken AS (DELETE FROM pending_changes RETURNING name, ids)
        SELECT name, CASE WHEN bool_and(ids IS NOT NULL) THEN json_agg(DISTINCT id)::text END AS ids
        FROM taken LEFT JOIN LATERAL json_array_elements_text(ids::json) AS id ON true
        GROUP BY name ORDER BY name  -- one order of locks, so no deadlock
    LOOP
        INSERT INTO revisions VALUES (change.name, 1000000 + floor(random() * 1000000), 0)
        ON CONFLICT (name) DO UPDATE SET
            previous = revisions.revision, revision = revisions.revision / 1000000 * 1000000 + excluded.revision
        RETURNING * INTO advanced;
        INSERT INTO changes (name, revision, previous, ids)
        VALUES (change.name, advanced.revision, advanced.previous, change.ids);
        DELETE FROM changes WHERE name = change.name AND revision < advanced.revision - 10000 * 1000000::bigint;
    END LOOP;
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER publish AFTER INSERT ON pending_changes DEFERRABLE INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION vitrine_publish();

CREATE FUNCTION vitrine_note_documents() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT
AS $$
BEGIN
    INSERT INTO pending_changes (name, ids)
    SELECT 'dataset:' || dataset, CASE WHEN count(*) <= 10000 THEN array_to_json(array_agg(id))::text END
    FROM touched GROUP BY dataset;
    RETURN NULL;
END $$;

CREATE TRIGGER inserted AFTER INSERT ON documents REFERENCING NEW TABLE AS touched
FOR EACH STATEMENT EXECUTE FUNCTION vitrine_note_documents();

CREATE TRIGGER updated_from AFTER UPDATE ON documents REFERENCING OLD TABLE AS touched
FOR EACH STATEMENT EXECUTE FUNCTION vitrine_note_documents();

CREATE TRIGGER updated_to AFTER UPDATE ON documents REFERENCING NEW TABLE AS touched
FOR EACH STATEMENT EXECUTE FUNCTION vitrine_note_documents();

CREATE TRIGGER deleted AFTER DELETE ON documents REFERENCING OLD TABLE AS touched
FOR EACH STATEMENT EXECUTE FUNCTION vitrine_note_documents();

CREATE FUNCTION vitrine_note_all() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    IF TG_TABLE_NAME = 'documents' THEN
        INSERT INTO pending_changes (name) SELECT name FROM revisions WHERE starts_with(name, 'dataset:');
    ELSE
        INSERT INTO pending_changes (name) VALUES (TG_ARGV[0]);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER truncated BEFORE TRUNCATE ON documents FOR EACH STATEMENT EXECUTE FUNCTION vitrine_note_all();

CREATE TRIGGER written AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON endpoint_versions
FOR EACH STATEMENT EXECUTE FUNCTION vitrine_note_all('endpoints');

CREATE TRIGGER written AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON tokens
FOR EACH STATEMENT EXECUTE FUNCTION vitrine_note_all('tokens');

REVOKE EXECUTE ON FUNCTION vitrine_publish, vitrine_note_documents, vitrine_note_all FROM PUBLIC;
