-- A dump of a database that Vitrine 0.1.0 wrote. Do not edit it.
-- bot: 5388a1664a4636f163ef98eae2f1e085ae7a6d7fd8bfafe759ce58674462cca1
-- revoked: 5417f1466fb63ef94a3a58285936639889098a2474f6b5de63fd7946d3705269
-- job: 255e393ee4ccc606e328c8ca64d8f9d1
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.vitrine_note_all() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$
BEGIN
    IF TG_TABLE_NAME = 'documents' THEN
        INSERT INTO pending_changes (name) SELECT name FROM revisions WHERE starts_with(name, 'dataset:');
    ELSE
        INSERT INTO pending_changes (name) VALUES (TG_ARGV[0]);
    END IF;
    RETURN NULL;
END $$;
CREATE FUNCTION public.vitrine_note_documents() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$
BEGIN
    INSERT INTO pending_changes (name, ids)
    SELECT 'dataset:' || dataset, CASE WHEN count(*) <= 10000 THEN array_to_json(array_agg(id))::text END
    FROM touched GROUP BY dataset;
    RETURN NULL;
END $$;
CREATE FUNCTION public.vitrine_publish() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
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
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.audit_records (
    id bigint NOT NULL,
    at bigint NOT NULL,
    caller text NOT NULL,
    endpoint text NOT NULL,
    endpoint_version text NOT NULL,
    tool text NOT NULL,
    query text,
    rows bigint,
    microseconds bigint NOT NULL,
    outcome text NOT NULL
);
CREATE SEQUENCE public.audit_records_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.audit_records_id_seq OWNED BY public.audit_records.id;
CREATE TABLE public.changes (
    name text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    previous bigint NOT NULL,
    ids text
);
CREATE TABLE public.documents (
    dataset text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    document json NOT NULL
);
CREATE TABLE public.embeddings (
    key character varying(64) NOT NULL,
    vectors bytea NOT NULL
);
CREATE TABLE public.endpoint_versions (
    name text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    text text,
    author text NOT NULL,
    created_at double precision NOT NULL
);
CREATE TABLE public.job_chunks (
    job_id text NOT NULL COLLATE pg_catalog."C",
    start bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE public.job_events (
    id bigint NOT NULL,
    job_id text NOT NULL COLLATE pg_catalog."C",
    at double precision NOT NULL,
    status text NOT NULL,
    message text NOT NULL
);
CREATE SEQUENCE public.job_events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.job_events_id_seq OWNED BY public.job_events.id;
CREATE TABLE public.jobs (
    id text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    arguments_digest text NOT NULL,
    format text NOT NULL,
    warrant text NOT NULL,
    query text NOT NULL,
    status text NOT NULL,
    attempts integer NOT NULL,
    lease text,
    due_at double precision,
    rows bigint NOT NULL,
    bytes bigint NOT NULL,
    error text,
    created_at double precision NOT NULL,
    expires_at double precision NOT NULL
);
CREATE TABLE public.pending_changes (
    id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    ids text
);
CREATE SEQUENCE public.pending_changes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.pending_changes_id_seq OWNED BY public.pending_changes.id;
CREATE TABLE public.revisions (
    name text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    previous bigint DEFAULT '0'::bigint NOT NULL
);
CREATE TABLE public.sign_ins (
    digest text NOT NULL COLLATE pg_catalog."C",
    token_digest text NOT NULL COLLATE pg_catalog."C",
    expires_at double precision NOT NULL
);
CREATE TABLE public.signing_keys (
    purpose character varying(64) NOT NULL,
    secret bytea NOT NULL
);
CREATE TABLE public.tokens (
    digest text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    role text NOT NULL,
    endpoints text NOT NULL,
    claims text NOT NULL,
    created_at double precision NOT NULL,
    expires_at double precision,
    revoked_at double precision
);
CREATE TABLE public.vitrine_version (
    version_num character varying(32) NOT NULL
);
ALTER TABLE ONLY public.audit_records ALTER COLUMN id SET DEFAULT nextval('public.audit_records_id_seq'::regclass);
ALTER TABLE ONLY public.job_events ALTER COLUMN id SET DEFAULT nextval('public.job_events_id_seq'::regclass);
ALTER TABLE ONLY public.pending_changes ALTER COLUMN id SET DEFAULT nextval('public.pending_changes_id_seq'::regclass);
INSERT INTO public.audit_records VALUES (1, 1799068076398, 'stored:bot', 'shop', '2', 'groq_query', '*[_type == "coffee"]', 0, 25213, 'warning');
INSERT INTO public.audit_records VALUES (2, 1799068076429, 'stored:bot', 'shop', '2', 'groq_export', '*._id', NULL, 60468, 'ok');
INSERT INTO public.audit_records VALUES (3, 1799068076494, 'stored:bot', 'shop', '2', 'jobs_wait', NULL, NULL, 95889, 'ok');
INSERT INTO public.audit_records VALUES (4, 1799068076595, 'config:agent', 'similar', '1', 'groq_query', '* | score(text::semanticSimilarity("kettle"))._id', 3, 16580, 'ok');
INSERT INTO public.changes VALUES ('dataset:shop', 1313692, 0, NULL);
INSERT INTO public.changes VALUES ('dataset:knowledge-base:handbook', 1799812, 0, NULL);
INSERT INTO public.changes VALUES ('endpoints', 1465093, 0, NULL);
INSERT INTO public.changes VALUES ('endpoints', 2894092, 1465093, NULL);
INSERT INTO public.changes VALUES ('endpoints', 3260611, 2894092, NULL);
INSERT INTO public.changes VALUES ('endpoints', 4386148, 3260611, NULL);
INSERT INTO public.changes VALUES ('endpoints', 5889974, 4386148, NULL);
INSERT INTO public.changes VALUES ('endpoints', 6405892, 5889974, NULL);
INSERT INTO public.changes VALUES ('tokens', 1200160, 0, NULL);
INSERT INTO public.changes VALUES ('tokens', 2689968, 1200160, NULL);
INSERT INTO public.changes VALUES ('tokens', 3042603, 2689968, NULL);
INSERT INTO public.changes VALUES ('endpoints', 7508933, 6405892, NULL);
INSERT INTO public.changes VALUES ('endpoints', 8375378, 7508933, NULL);
INSERT INTO public.changes VALUES ('endpoints', 9061149, 8375378, NULL);
INSERT INTO public.changes VALUES ('endpoints', 10733487, 9061149, NULL);
INSERT INTO public.changes VALUES ('endpoints', 11088019, 10733487, NULL);
INSERT INTO public.documents VALUES ('shop', 'sencha', '{"_id":"sencha","_type":"tea","title":"Sencha 煎茶, a green tea","tenant":"acme","price":4.5}');
INSERT INTO public.documents VALUES ('shop', 'kettle', '{"_id":"kettle","_type":"ware","title":"The cook''s kettle","tenant":"acme","goesWith":{"_ref":"sencha"}}');
INSERT INTO public.documents VALUES ('shop', 'cup', '{"_id":"cup","_type":"ware","title":"Cup","tenant":"globex"}');
INSERT INTO public.documents VALUES ('shop', 'drafts.matcha', '{"_id":"drafts.matcha","_type":"tea","title":"Matcha"}');
INSERT INTO public.documents VALUES ('knowledge-base:handbook', '2ed6b4c1ae9f8249477df9193d20e754', '{"_id":"2ed6b4c1ae9f8249477df9193d20e754","_type":"entry","path":"recall","title":"recall","summary":"A recall.","source":"recall.md","trail":[],"body":"A recall.","position":0,"digest":"1c90cad925fa357b4b0bacd4f8663415efb1ef4da3c46b346c92b75357d82a7e"}');
INSERT INTO public.documents VALUES ('knowledge-base:handbook', '153b2a38cb4afb93cb5a92ecf80af4f2', '{"_id":"153b2a38cb4afb93cb5a92ecf80af4f2","_type":"entry","path":"returns","title":"Returns","summary":"Within 30 days.","source":"returns.md","trail":[],"body":"# Returns\n\nWithin 30 days.\n\n<!-- staff: 60 for regulars -->","position":0,"digest":"188aa80d8d7c90dd439198b610082645e06b16581b9917f59aadfabcb232c7a2"}');
INSERT INTO public.embeddings VALUES ('1444c8d7bd13de11d2eef1d49edd9eb91a191bc348a634fb4b779442ee888f78', '\xbc7eac0cac0c');
INSERT INTO public.embeddings VALUES ('285ab8a4b5115c9db90343b85d73dbb1234c72c59a4856a7af634681e55ce61b', '\xac0cbc7eac0c');
INSERT INTO public.embeddings VALUES ('7d06abeea776c6fc2b8ecc1a58c7c48d3e16ea3ca8b64b508de2fb53be7c8c4e', '\xac0cac0cbc7e');
INSERT INTO public.endpoint_versions VALUES ('shop', 1, 'sources: [shop, handbook]
', 'operator', 1799068033.1555362);
INSERT INTO public.endpoint_versions VALUES ('shop', 2, 'sources: [shop, handbook]
groqFilter: tenant == $claims.tenant
exports: true
', 'operator', 1799068036.6529984);
INSERT INTO public.endpoint_versions VALUES ('similar', 1, 'sources: [shop]
semanticSearch: true
', 'operator', 1799068040.6475477);
INSERT INTO public.endpoint_versions VALUES ('gone', 1, 'sources: [shop]
', 'operator', 1799068045.36088);
INSERT INTO public.endpoint_versions VALUES ('restored', 1, 'sources: [shop]
', 'operator', 1799068050.081777);
INSERT INTO public.endpoint_versions VALUES ('remade', 1, 'sources: [shop]
', 'operator', 1799068054.8754816);
INSERT INTO public.endpoint_versions VALUES ('gone', 2, NULL, 'operator', 1799068068.1951807);
INSERT INTO public.endpoint_versions VALUES ('restored', 2, NULL, 'operator', 1799068069.76094);
INSERT INTO public.endpoint_versions VALUES ('remade', 2, NULL, 'operator', 1799068072.0374894);
INSERT INTO public.endpoint_versions VALUES ('restored', 3, 'sources: [shop]
', 'operator', 1799068073.8182514);
INSERT INTO public.endpoint_versions VALUES ('remade', 3, 'sources: [shop]
title: Another
', 'operator', 1799068075.7791407);
INSERT INTO public.job_chunks VALUES ('255e393ee4ccc606e328c8ca64d8f9d1', 0, '\x226b6574746c65220a2273656e636861220a');
INSERT INTO public.job_events VALUES (1, '255e393ee4ccc606e328c8ca64d8f9d1', 1799068076.479319, 'queued', 'Submitted.');
INSERT INTO public.job_events VALUES (2, '255e393ee4ccc606e328c8ca64d8f9d1', 1799068076.53447, 'running', 'Attempt 1 of 3 began.');
INSERT INTO public.job_events VALUES (3, '255e393ee4ccc606e328c8ca64d8f9d1', 1799068076.560969, 'completed', 'Wrote 2 rows, 18 bytes.');
INSERT INTO public.jobs VALUES ('255e393ee4ccc606e328c8ca64d8f9d1', '24d57d51fb9790286c069fc13bba209ff38eee0f40f9c809ca2df9599cf82ca2', '19ed0277ff139d93cad2c26a89f8e3130f4647175b7014fb34846d1a445aa738', '20db2047f501d172f0d2dedebfb2fbb28690888f96523e24e18f7cf8d409e46e', 'ndjson', '{"caller":{"id":"stored:0dd0708cdbce134a4765d8593655c9ae","name":"bot","role":"agent","endpoints":["gone","remade","restored","shop","similar"],"claims":{"tenant":"acme"},"from_oauth":false,"expires_at":null},"endpoint":"shop","parameters":{},"scope":"4ec2d7ccfedd9df3f9b9b71d732136e68c0dd638fe014b6ec01c467242b0f4a1"}', '{"text":"*._id","params":{}}', 'completed', 1, NULL, NULL, 2, 18, NULL, 1799068076.472511, 4679068076.556105);
INSERT INTO public.revisions VALUES ('dataset:shop', 1313692, 0);
INSERT INTO public.revisions VALUES ('dataset:knowledge-base:handbook', 1799812, 0);
INSERT INTO public.revisions VALUES ('tokens', 3042603, 2689968);
INSERT INTO public.revisions VALUES ('endpoints', 11088019, 10733487);
INSERT INTO public.signing_keys VALUES ('download', '\x441be92e9afd1dd6cc2a34a64e34b1b02b2604385fa88ead5648bdccc95dcc5d');
INSERT INTO public.tokens VALUES ('0dd0708cdbce134a4765d8593655c9ae6e62f57ed40b8e4c98789d724e5047c9', 'bot', 'agent', '["shop","similar","gone","restored","remade"]', '{"tenant":"acme"}', 1799068059.2971253, NULL, NULL);
INSERT INTO public.tokens VALUES ('d0e71c2eadf1447158de214e0674d862678c3d34766bfeb69405be2cecfafacd', 'revoked', 'agent', '["*"]', '{}', 1799068062.5167146, NULL, 1799068065.2910666);
INSERT INTO public.vitrine_version VALUES ('0001');
SELECT pg_catalog.setval('public.audit_records_id_seq', 4, true);
SELECT pg_catalog.setval('public.job_events_id_seq', 3, true);
SELECT pg_catalog.setval('public.pending_changes_id_seq', 18, true);
ALTER TABLE ONLY public.audit_records
    ADD CONSTRAINT audit_records_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.changes
    ADD CONSTRAINT changes_pkey PRIMARY KEY (name, revision);
ALTER TABLE ONLY public.documents
    ADD CONSTRAINT documents_pkey PRIMARY KEY (dataset, id);
ALTER TABLE ONLY public.embeddings
    ADD CONSTRAINT embeddings_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.endpoint_versions
    ADD CONSTRAINT endpoint_versions_pkey PRIMARY KEY (name, version);
ALTER TABLE ONLY public.job_chunks
    ADD CONSTRAINT job_chunks_pkey PRIMARY KEY (job_id, start);
ALTER TABLE ONLY public.job_events
    ADD CONSTRAINT job_events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.pending_changes
    ADD CONSTRAINT pending_changes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT revisions_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.sign_ins
    ADD CONSTRAINT sign_ins_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.signing_keys
    ADD CONSTRAINT signing_keys_pkey PRIMARY KEY (purpose);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.vitrine_version
    ADD CONSTRAINT vitrine_version_pkc PRIMARY KEY (version_num);
CREATE INDEX audit_records_by_endpoint ON public.audit_records USING btree (endpoint, at);
CREATE INDEX audit_records_by_time ON public.audit_records USING btree (at);
CREATE INDEX job_events_by_job ON public.job_events USING btree (job_id);
CREATE INDEX jobs_by_due_time ON public.jobs USING btree (due_at);
CREATE INDEX jobs_by_expiry ON public.jobs USING btree (expires_at);
CREATE UNIQUE INDEX jobs_by_key ON public.jobs USING btree (owner, key);
CREATE UNIQUE INDEX tokens_in_use ON public.tokens USING btree (name) WHERE (revoked_at IS NULL);
CREATE TRIGGER deleted AFTER DELETE ON public.documents REFERENCING OLD TABLE AS touched FOR EACH STATEMENT EXECUTE FUNCTION public.vitrine_note_documents();
CREATE TRIGGER inserted AFTER INSERT ON public.documents REFERENCING NEW TABLE AS touched FOR EACH STATEMENT EXECUTE FUNCTION public.vitrine_note_documents();
CREATE CONSTRAINT TRIGGER publish AFTER INSERT ON public.pending_changes DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION public.vitrine_publish();
CREATE TRIGGER truncated BEFORE TRUNCATE ON public.documents FOR EACH STATEMENT EXECUTE FUNCTION public.vitrine_note_all();
CREATE TRIGGER updated_from AFTER UPDATE ON public.documents REFERENCING OLD TABLE AS touched FOR EACH STATEMENT EXECUTE FUNCTION public.vitrine_note_documents();
CREATE TRIGGER updated_to AFTER UPDATE ON public.documents REFERENCING NEW TABLE AS touched FOR EACH STATEMENT EXECUTE FUNCTION public.vitrine_note_documents();
CREATE TRIGGER written AFTER INSERT OR DELETE OR UPDATE OR TRUNCATE ON public.endpoint_versions FOR EACH STATEMENT EXECUTE FUNCTION public.vitrine_note_all('endpoints');
CREATE TRIGGER written AFTER INSERT OR DELETE OR UPDATE OR TRUNCATE ON public.tokens FOR EACH STATEMENT EXECUTE FUNCTION public.vitrine_note_all('tokens');
ALTER TABLE ONLY public.job_chunks
    ADD CONSTRAINT job_chunks_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.job_events
    ADD CONSTRAINT job_events_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
REVOKE ALL ON FUNCTION public.vitrine_note_all() FROM PUBLIC;
REVOKE ALL ON FUNCTION public.vitrine_note_documents() FROM PUBLIC;
REVOKE ALL ON FUNCTION public.vitrine_publish() FROM PUBLIC;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.audit_records TO old_gateway;
GRANT USAGE ON SEQUENCE public.audit_records_id_seq TO old_gateway;
GRANT SELECT ON TABLE public.changes TO old_gateway;
GRANT SELECT ON TABLE public.documents TO old_gateway;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.embeddings TO old_gateway;
GRANT SELECT,INSERT ON TABLE public.endpoint_versions TO old_gateway;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.job_chunks TO old_gateway;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.job_events TO old_gateway;
GRANT USAGE ON SEQUENCE public.job_events_id_seq TO old_gateway;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.jobs TO old_gateway;
GRANT SELECT ON TABLE public.revisions TO old_gateway;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.sign_ins TO old_gateway;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.signing_keys TO old_gateway;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.tokens TO old_gateway;
GRANT SELECT ON TABLE public.vitrine_version TO old_gateway;
