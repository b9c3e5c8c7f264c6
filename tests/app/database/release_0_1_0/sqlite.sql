-- A dump of a database that Vitrine 0.1.0 wrote. Do not edit it.
-- bot: 245a32fb536012220ffa1140de84109ca926e7177ae35e8fa7247d1577b9cee9
-- revoked: a0581486d907fefd3d6075011bf4b0d9e889fe47129f96758ade11202274dd24
-- job: c767b41af64e6a712bcaf8c5993ff5e3
BEGIN TRANSACTION;
CREATE TABLE audit_records (
	id INTEGER NOT NULL, 
	at BIGINT NOT NULL, 
	caller TEXT NOT NULL, 
	endpoint TEXT NOT NULL, 
	endpoint_version TEXT NOT NULL, 
	tool TEXT NOT NULL, 
	"query" TEXT, 
	rows BIGINT, 
	microseconds BIGINT NOT NULL, 
	outcome TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "audit_records" VALUES(1,1799068013519,'stored:bot','shop','2','groq_query','*[_type == "coffee"]',0,42552,'warning');
INSERT INTO "audit_records" VALUES(2,1799068013616,'stored:bot','shop','2','groq_export','*._id',NULL,329935,'ok');
INSERT INTO "audit_records" VALUES(3,1799068013983,'stored:bot','shop','2','jobs_wait',NULL,NULL,187566,'ok');
INSERT INTO "audit_records" VALUES(4,1799068014203,'config:agent','similar','1','groq_query','* | score(text::semanticSimilarity("kettle"))._id',3,82074,'ok');
CREATE TABLE changes (
	name TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	previous BIGINT NOT NULL, 
	ids TEXT, 
	PRIMARY KEY (name, revision)
);
INSERT INTO "changes" VALUES('dataset:shop',1630613,0,NULL);
INSERT INTO "changes" VALUES('dataset:knowledge-base:handbook',1031247,0,'["2ed6b4c1ae9f8249477df9193d20e754"]');
INSERT INTO "changes" VALUES('dataset:knowledge-base:handbook',2940921,1031247,'["153b2a38cb4afb93cb5a92ecf80af4f2"]');
INSERT INTO "changes" VALUES('endpoints',1971092,0,NULL);
INSERT INTO "changes" VALUES('endpoints',2716316,1971092,NULL);
INSERT INTO "changes" VALUES('endpoints',3276875,2716316,NULL);
INSERT INTO "changes" VALUES('endpoints',4159236,3276875,NULL);
INSERT INTO "changes" VALUES('endpoints',5256416,4159236,NULL);
INSERT INTO "changes" VALUES('endpoints',6181673,5256416,NULL);
INSERT INTO "changes" VALUES('tokens',1617221,0,NULL);
INSERT INTO "changes" VALUES('tokens',2851953,1617221,NULL);
INSERT INTO "changes" VALUES('tokens',3546870,2851953,NULL);
INSERT INTO "changes" VALUES('endpoints',7423407,6181673,NULL);
INSERT INTO "changes" VALUES('endpoints',8935471,7423407,NULL);
INSERT INTO "changes" VALUES('endpoints',9031002,8935471,NULL);
INSERT INTO "changes" VALUES('endpoints',10542981,9031002,NULL);
INSERT INTO "changes" VALUES('endpoints',11312251,10542981,NULL);
CREATE TABLE documents (
	dataset TEXT NOT NULL, 
	id TEXT NOT NULL, 
	document TEXT NOT NULL, 
	PRIMARY KEY (dataset, id)
);
INSERT INTO "documents" VALUES('shop','sencha','{"_id":"sencha","_type":"tea","title":"Sencha 煎茶, a green tea","tenant":"acme","price":4.5}');
INSERT INTO "documents" VALUES('shop','kettle','{"_id":"kettle","_type":"ware","title":"The cook''s kettle","tenant":"acme","goesWith":{"_ref":"sencha"}}');
INSERT INTO "documents" VALUES('shop','cup','{"_id":"cup","_type":"ware","title":"Cup","tenant":"globex"}');
INSERT INTO "documents" VALUES('shop','drafts.matcha','{"_id":"drafts.matcha","_type":"tea","title":"Matcha"}');
INSERT INTO "documents" VALUES('knowledge-base:handbook','2ed6b4c1ae9f8249477df9193d20e754','{"_id":"2ed6b4c1ae9f8249477df9193d20e754","_type":"entry","path":"recall","title":"recall","summary":"A recall.","source":"recall.md","trail":[],"body":"A recall.","position":0,"digest":"1c90cad925fa357b4b0bacd4f8663415efb1ef4da3c46b346c92b75357d82a7e"}');
INSERT INTO "documents" VALUES('knowledge-base:handbook','153b2a38cb4afb93cb5a92ecf80af4f2','{"_id":"153b2a38cb4afb93cb5a92ecf80af4f2","_type":"entry","path":"returns","title":"Returns","summary":"Within 30 days.","source":"returns.md","trail":[],"body":"# Returns\n\nWithin 30 days.\n\n<!-- staff: 60 for regulars -->","position":0,"digest":"188aa80d8d7c90dd439198b610082645e06b16581b9917f59aadfabcb232c7a2"}');
CREATE TABLE embeddings (
	"key" VARCHAR(64) NOT NULL, 
	vectors BLOB NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "embeddings" VALUES('1444c8d7bd13de11d2eef1d49edd9eb91a191bc348a634fb4b779442ee888f78',X'BC7EAC0CAC0C');
INSERT INTO "embeddings" VALUES('285ab8a4b5115c9db90343b85d73dbb1234c72c59a4856a7af634681e55ce61b',X'AC0CBC7EAC0C');
INSERT INTO "embeddings" VALUES('7d06abeea776c6fc2b8ecc1a58c7c48d3e16ea3ca8b64b508de2fb53be7c8c4e',X'AC0CAC0CBC7E');
CREATE TABLE endpoint_versions (
	name TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	text TEXT, 
	author TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY (name, version)
);
INSERT INTO "endpoint_versions" VALUES('shop',1,'sources: [shop, handbook]
','operator',1.7990679548076460362e+09);
INSERT INTO "endpoint_versions" VALUES('shop',2,'sources: [shop, handbook]
groqFilter: tenant == $claims.tenant
exports: true
','operator',1.79906795885653853417e+09);
INSERT INTO "endpoint_versions" VALUES('similar',1,'sources: [shop]
semanticSearch: true
','operator',1.79906796346287775039e+09);
INSERT INTO "endpoint_versions" VALUES('gone',1,'sources: [shop]
','operator',1.79906796779539752007e+09);
INSERT INTO "endpoint_versions" VALUES('restored',1,'sources: [shop]
','operator',1.79906797251295733457e+09);
INSERT INTO "endpoint_versions" VALUES('remade',1,'sources: [shop]
','operator',1.79906797733232355117e+09);
INSERT INTO "endpoint_versions" VALUES('gone',2,NULL,'operator',1.79906799682790112492e+09);
INSERT INTO "endpoint_versions" VALUES('restored',2,NULL,'operator',1.79906800094652986532e+09);
INSERT INTO "endpoint_versions" VALUES('remade',2,NULL,'operator',1.79906800457622313496e+09);
INSERT INTO "endpoint_versions" VALUES('restored',3,'sources: [shop]
','operator',1.79906800812282681467e+09);
INSERT INTO "endpoint_versions" VALUES('remade',3,'sources: [shop]
title: Another
','operator',1.79906801199764728544e+09);
CREATE TABLE job_chunks (
	job_id TEXT NOT NULL, 
	start BIGINT NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (job_id, start), 
	FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "job_chunks" VALUES('c767b41af64e6a712bcaf8c5993ff5e3',0,X'226B6574746C65220A2273656E636861220A');
CREATE TABLE job_events (
	id INTEGER NOT NULL, 
	job_id TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	status TEXT NOT NULL, 
	message TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "job_events" VALUES(1,'c767b41af64e6a712bcaf8c5993ff5e3',1.7990680139213366508e+09,'queued','Submitted.');
INSERT INTO "job_events" VALUES(2,'c767b41af64e6a712bcaf8c5993ff5e3',1799068014.0087,'running','Attempt 1 of 3 began.');
INSERT INTO "job_events" VALUES(3,'c767b41af64e6a712bcaf8c5993ff5e3',1.79906801405580139157e+09,'completed','Wrote 2 rows, 18 bytes.');
CREATE TABLE jobs (
	id TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	arguments_digest TEXT NOT NULL, 
	format TEXT NOT NULL, 
	warrant TEXT NOT NULL, 
	"query" TEXT NOT NULL, 
	status TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	lease TEXT, 
	due_at DOUBLE, 
	rows BIGINT NOT NULL, 
	bytes BIGINT NOT NULL, 
	error TEXT, 
	created_at DOUBLE NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "jobs" VALUES('c767b41af64e6a712bcaf8c5993ff5e3','1a0faf4a2aa8f9fdffa90be8d4db6b9caca09d8e6291c402e187a5f24b34617f','744b4736de05f1d576df800dd6cc00e259a63649010de5e224f41169a6a8ae59','20db2047f501d172f0d2dedebfb2fbb28690888f96523e24e18f7cf8d409e46e','ndjson','{"caller":{"id":"stored:75837127682a1c84b60fc708d25c9f53","name":"bot","role":"agent","endpoints":["gone","remade","restored","shop","similar"],"claims":{"tenant":"acme"},"from_oauth":false,"expires_at":null},"endpoint":"shop","parameters":{},"scope":"4ec2d7ccfedd9df3f9b9b71d732136e68c0dd638fe014b6ec01c467242b0f4a1"}','{"text":"*._id","params":{}}','completed',1,NULL,NULL,2,18,NULL,1.79906801391815376282e+09,4.67906801405418396001e+09);
CREATE TABLE pending_changes (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	ids TEXT, 
	PRIMARY KEY (id)
);
CREATE TABLE revisions (
	name TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	previous BIGINT DEFAULT '0' NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "revisions" VALUES('dataset:shop',1630613,0);
INSERT INTO "revisions" VALUES('dataset:knowledge-base:handbook',2940921,1031247);
INSERT INTO "revisions" VALUES('endpoints',11312251,10542981);
INSERT INTO "revisions" VALUES('tokens',3546870,2851953);
CREATE TABLE sign_ins (
	digest TEXT NOT NULL, 
	token_digest TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (digest)
);
CREATE TABLE signing_keys (
	purpose VARCHAR(64) NOT NULL, 
	secret BLOB NOT NULL, 
	PRIMARY KEY (purpose)
);
INSERT INTO "signing_keys" VALUES('download',X'4C001EFF74AB77342195EE4A7A6CE7F971E02F38EBFF993FE1FB0FA3FD940731');
CREATE TABLE tokens (
	digest TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	endpoints TEXT NOT NULL, 
	claims TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	expires_at DOUBLE, 
	revoked_at DOUBLE, 
	PRIMARY KEY (digest)
);
INSERT INTO "tokens" VALUES('75837127682a1c84b60fc708d25c9f538045b57a75a19b74307da1409694bb7d','bot','agent','["shop","similar","gone","restored","remade"]','{"tenant":"acme"}',1.79906798248073625558e+09,NULL,NULL);
INSERT INTO "tokens" VALUES('0400b4db9a1e26dab3d6346f0ac263b3bd340d6dd43f89812e9380d7dca37a8b','revoked','agent','["*"]','{}',1.79906798723706912992e+09,NULL,1799067992.24052);
CREATE TABLE vitrine_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT vitrine_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "vitrine_version" VALUES('0001');
CREATE UNIQUE INDEX tokens_in_use ON tokens (name) WHERE revoked_at IS NULL;
CREATE INDEX audit_records_by_time ON audit_records (at);
CREATE INDEX audit_records_by_endpoint ON audit_records (endpoint, at);
CREATE INDEX jobs_by_expiry ON jobs (expires_at);
CREATE UNIQUE INDEX jobs_by_key ON jobs (owner, "key");
CREATE INDEX jobs_by_due_time ON jobs (due_at);
CREATE INDEX job_events_by_job ON job_events (job_id);
CREATE TRIGGER publish AFTER DELETE ON pending_changes BEGIN
            INSERT INTO revisions VALUES (OLD.name, 1000000 + abs(random() % 1000000), 0)
            ON CONFLICT (name) DO UPDATE SET
                previous = revision, revision = revision / 1000000 * 1000000 + excluded.revision;
            INSERT INTO changes (name, revision, previous, ids)
            SELECT name, revision, previous, OLD.ids FROM revisions WHERE name = OLD.name;
            DELETE FROM changes WHERE name = OLD.name
            AND revision < (SELECT revision FROM revisions WHERE name = OLD.name) - 10000 * 1000000;
        END;
CREATE TRIGGER documents_insert AFTER insert ON documents WHEN NOT EXISTS (SELECT 1 FROM pending_changes) BEGIN
                    INSERT INTO pending_changes (name, ids) SELECT 'dataset:' || NEW.dataset, json_array(NEW.id);
                    DELETE FROM pending_changes;
                END;
CREATE TRIGGER endpoint_versions_insert AFTER insert ON endpoint_versions  BEGIN
                    INSERT INTO pending_changes (name, ids) SELECT 'endpoints', NULL;
                    DELETE FROM pending_changes;
                END;
CREATE TRIGGER tokens_insert AFTER insert ON tokens  BEGIN
                    INSERT INTO pending_changes (name, ids) SELECT 'tokens', NULL;
                    DELETE FROM pending_changes;
                END;
CREATE TRIGGER documents_update AFTER update ON documents WHEN NOT EXISTS (SELECT 1 FROM pending_changes) BEGIN
                    INSERT INTO pending_changes (name, ids) SELECT 'dataset:' || OLD.dataset, json_array(OLD.id) UNION SELECT 'dataset:' || NEW.dataset, json_array(NEW.id);
                    DELETE FROM pending_changes;
                END;
CREATE TRIGGER endpoint_versions_update AFTER update ON endpoint_versions  BEGIN
                    INSERT INTO pending_changes (name, ids) SELECT 'endpoints', NULL;
                    DELETE FROM pending_changes;
                END;
CREATE TRIGGER tokens_update AFTER update ON tokens  BEGIN
                    INSERT INTO pending_changes (name, ids) SELECT 'tokens', NULL;
                    DELETE FROM pending_changes;
                END;
CREATE TRIGGER documents_delete AFTER delete ON documents WHEN NOT EXISTS (SELECT 1 FROM pending_changes) BEGIN
                    INSERT INTO pending_changes (name, ids) SELECT 'dataset:' || OLD.dataset, json_array(OLD.id);
                    DELETE FROM pending_changes;
                END;
CREATE TRIGGER endpoint_versions_delete AFTER delete ON endpoint_versions  BEGIN
                    INSERT INTO pending_changes (name, ids) SELECT 'endpoints', NULL;
                    DELETE FROM pending_changes;
                END;
CREATE TRIGGER tokens_delete AFTER delete ON tokens  BEGIN
                    INSERT INTO pending_changes (name, ids) SELECT 'tokens', NULL;
                    DELETE FROM pending_changes;
                END;
COMMIT;
