-- A key is a field's number and then a value, so this one histogram estimates the conditions on every field.
ALTER TABLE index_values ALTER key SET STATISTICS 500;
ALTER TABLE index_postings ALTER postings SET STORAGE EXTERNAL;

-- Plans are poor until the statistics know of an index, and only the tables' owner may gather them.
CREATE FUNCTION vitrine_analyze_indexes() RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT
AS $$
BEGIN
    ANALYZE index_documents, index_values, index_postings, index_words;
END $$;

-- For a dataset that has an index, replaced_documents keeps what each write replaced, or null for a new id. A gateway
-- updates a stored schema by taking those versions out of its counts.
--
-- A transaction is logged whole or not at all. Once one of its writes is not logged, because the dataset has no index
-- or the writes are too many, the setting vitrine.logged is -1 until it ends. Until then, it counts the logged rows.

CREATE FUNCTION vitrine_may_log(name text, writes bigint) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    logged bigint := coalesce(nullif(current_setting('vitrine.logged', true), ''), '0');
    allowed boolean := logged >= 0 AND logged + writes <= 20000
        AND EXISTS (SELECT FROM dataset_indexes WHERE dataset = name);
BEGIN
    PERFORM set_config('vitrine.logged', CASE WHEN allowed THEN logged + writes ELSE -1 END::text, true);
    RETURN allowed;
END $$;

CREATE FUNCTION vitrine_log_replaced() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT
AS $$
BEGIN
    IF vitrine_may_log(OLD.dataset, 1) THEN
        INSERT INTO replaced_documents (dataset, id, document) VALUES (OLD.dataset, OLD.id, OLD.document::text);
    END IF;
    RETURN NULL;
END $$;

-- For each row, so that it runs before the statement's other triggers, even where one statement deletes and inserts.
CREATE TRIGGER log_replaced AFTER UPDATE OR DELETE ON documents FOR EACH ROW
WHEN (current_setting('vitrine.logged', true) IS DISTINCT FROM '-1') EXECUTE FUNCTION vitrine_log_replaced();

-- Only the first entry for an id counts, so this also does for an update, which may have given a row a new id.
CREATE FUNCTION vitrine_log_added() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    written record;
BEGIN
    FOR written IN SELECT dataset, count(*) AS writes FROM touched GROUP BY dataset LOOP
        IF vitrine_may_log(written.dataset, written.writes) THEN
            INSERT INTO replaced_documents (dataset, id) SELECT dataset, id FROM touched WHERE dataset = written.dataset;
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

-- Triggers run in the order of their names, and these must come before those that note the change.
CREATE TRIGGER added_by_insert AFTER INSERT ON documents REFERENCING NEW TABLE AS touched
FOR EACH STATEMENT EXECUTE FUNCTION vitrine_log_added();

CREATE TRIGGER added_by_update AFTER UPDATE ON documents REFERENCING NEW TABLE AS touched
FOR EACH STATEMENT EXECUTE FUNCTION vitrine_log_added();

-- At commit, the entries get their revision, and those of whole revisions that are 40,000 entries back are dropped.
CREATE FUNCTION vitrine_close_log() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT
SET enable_seqscan = off SET jit = off AS $$
DECLARE
    name text := substr(NEW.name, length('dataset:') + 1);
    newest bigint;
    oldest replaced_documents;
BEGIN
    IF NEW.ids IS NULL OR current_setting('vitrine.logged', true) = '-1' THEN
        DELETE FROM replaced_documents WHERE dataset = name;
        RETURN NULL;
    END IF;
    WITH closed AS (
        UPDATE replaced_documents SET revision = NEW.revision WHERE dataset = name AND revision IS NULL RETURNING number
    ) SELECT max(number) INTO newest FROM closed;
    LOOP
        SELECT * INTO oldest FROM replaced_documents WHERE dataset = name ORDER BY revision, number LIMIT 1;
        EXIT WHEN (oldest.number < newest - 40000) IS NOT TRUE;
        DELETE FROM replaced_documents WHERE dataset = name AND revision = oldest.revision;
    END LOOP;
    RETURN NULL;
END $$;

CREATE TRIGGER close_log AFTER INSERT ON changes FOR EACH ROW WHEN (starts_with(NEW.name, 'dataset:'))
EXECUTE FUNCTION vitrine_close_log();

REVOKE EXECUTE ON FUNCTION vitrine_analyze_indexes, vitrine_may_log, vitrine_log_replaced, vitrine_log_added,
vitrine_close_log FROM PUBLIC;
