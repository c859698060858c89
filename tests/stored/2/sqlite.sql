CREATE TABLE IF NOT EXISTS modulith_version (version BIGINT PRIMARY KEY, breaking INTEGER NOT NULL DEFAULT 1);

-- Migration 1
-- One row for each event and listener. Dates are RFC 3339 text in UTC, with microseconds.
CREATE TABLE event_publication (
    id                     INTEGER PRIMARY KEY AUTOINCREMENT,
    lane                   INTEGER NOT NULL,
    completion_attempts    INTEGER NOT NULL DEFAULT 0,
    failures               INTEGER NOT NULL DEFAULT 0,
    crashes                INTEGER NOT NULL DEFAULT 0,
    publication_date       TEXT NOT NULL,
    processing_date        TEXT,
    first_failure_date     TEXT,
    next_attempt_date      TEXT,
    last_resubmission_date TEXT,
    completion_date        TEXT,
    event_id               TEXT NOT NULL,
    ordered                BOOLEAN NOT NULL,
    requeued               BOOLEAN NOT NULL DEFAULT FALSE, -- it may be ready behind rows that were read
    status                 TEXT NOT NULL DEFAULT 'PUBLISHED',
    waits_for              TEXT, -- 'TIME', 'OPERATOR' or 'KEY'; NULL when ready or finished
    listener_id            TEXT NOT NULL,
    event_type             TEXT NOT NULL,
    ordering_key           TEXT,
    metadata               TEXT,
    last_error             TEXT,
    serialized_event       TEXT NOT NULL
);

CREATE INDEX event_publication_incomplete ON event_publication (id)
    WHERE completion_date IS NULL;
CREATE INDEX event_publication_ready ON event_publication (listener_id, lane, id)
    WHERE completion_date IS NULL AND waits_for IS NULL;
CREATE INDEX event_publication_timed ON event_publication (listener_id, next_attempt_date)
    WHERE waits_for = 'TIME';
CREATE INDEX event_publication_parked ON event_publication (listener_id, ordering_key, id)
    WHERE waits_for = 'KEY';
CREATE INDEX event_publication_blocking ON event_publication (listener_id, ordering_key, id)
    WHERE ordered AND waits_for IN ('TIME', 'OPERATOR');

-- For operators.
CREATE INDEX event_publication_failed ON event_publication (listener_id, status, id)
    WHERE status IN ('FAILED', 'ABANDONED');
CREATE INDEX event_publication_event ON event_publication (event_id);
CREATE INDEX event_publication_key ON event_publication (ordering_key)
    WHERE ordering_key IS NOT NULL;

CREATE TABLE event_publication_archive AS SELECT * FROM event_publication;
CREATE UNIQUE INDEX event_publication_archive_id ON event_publication_archive (id);
CREATE INDEX event_publication_archive_event ON event_publication_archive (event_id);
CREATE INDEX event_publication_archive_key ON event_publication_archive (ordering_key, id)
    WHERE ordering_key IS NOT NULL;

-- One row for each message that a subscriber has handled.
CREATE TABLE modulith_inbox (
    subscriber       TEXT NOT NULL,
    message_key      TEXT NOT NULL,
    listener_id      TEXT NOT NULL,
    publication_date TEXT NOT NULL,
    completion_date  TEXT NOT NULL,
    PRIMARY KEY (subscriber, message_key)
) WITHOUT ROWID;
CREATE INDEX modulith_inbox_age ON modulith_inbox (completion_date);

CREATE TABLE modulith_listener (
    id          TEXT PRIMARY KEY,
    profile     TEXT NOT NULL,
    calendar    TEXT NOT NULL DEFAULT '', -- how far its time events have been published
    last_start  TEXT NOT NULL,
    paused      BOOLEAN NOT NULL DEFAULT FALSE,
    revision    INTEGER NOT NULL DEFAULT 0
);

-- What the charts show: one row for each minute in which a listener had work.
CREATE TABLE modulith_sample (
    minute      INTEGER NOT NULL,
    listener_id TEXT NOT NULL,
    handled     INTEGER NOT NULL,
    failed      INTEGER NOT NULL,
    backlog     INTEGER NOT NULL,
    lag_ms      INTEGER NOT NULL,
    PRIMARY KEY (minute, listener_id)
) WITHOUT ROWID;

-- An instance is alive while it holds its lock file.
CREATE TABLE modulith_instance (
    id       TEXT PRIMARY KEY,
    leaving  BOOLEAN NOT NULL DEFAULT FALSE,
    manifest TEXT NOT NULL
);

-- A free lane has no row. A row without an owner is the lane of an instance that died.
CREATE TABLE modulith_lane (
    listener_id TEXT NOT NULL,
    lane        INTEGER NOT NULL,
    owner       TEXT,
    inherited   BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (listener_id, lane)
);

-- A trigger, because the application may have turned foreign keys off.
CREATE TRIGGER modulith_instance_gone AFTER DELETE ON modulith_instance
BEGIN
    UPDATE modulith_lane SET owner = NULL WHERE owner = OLD.id;
END;

INSERT INTO modulith_version (version, breaking) VALUES (1, 1);

-- Migration 2
-- The tables of format 2. Those of format 1 are set aside until their rows have been moved.
ALTER TABLE event_publication RENAME TO modulith_old_rows;
ALTER TABLE event_publication_archive RENAME TO modulith_old_archive;
CREATE TABLE modulith_moving (id INTEGER PRIMARY KEY, event INTEGER NOT NULL);

-- An instance of release 0.1 that wakes up can neither join nor take lanes.
DROP TRIGGER modulith_instance_gone;
DROP TABLE modulith_lane;
DELETE FROM modulith_instance;
ALTER TABLE modulith_instance ADD format INTEGER NOT NULL DEFAULT 1
    CONSTRAINT modulith_was_upgraded CHECK (format > 1);

-- While it has one, none of a listener's rows is read.
ALTER TABLE modulith_listener ADD backfill TEXT;

-- Each event once, whether or not anyone hears it. Its id is its position in the order of all.
CREATE TABLE modulith_event (
    id               INTEGER PRIMARY KEY AUTOINCREMENT,
    moved_from       INTEGER, -- its id while it was delayed
    publication_date TEXT NOT NULL,
    due_date         TEXT, -- only while it is delayed
    event_id         TEXT NOT NULL,
    correlation_id   TEXT,
    kind             TEXT NOT NULL,
    event_type       TEXT NOT NULL,
    ordering_key     TEXT,
    metadata         TEXT,
    serialized_event TEXT NOT NULL
);
CREATE INDEX modulith_event_id ON modulith_event (event_id);
CREATE INDEX modulith_event_key ON modulith_event (ordering_key) WHERE ordering_key IS NOT NULL;
CREATE INDEX modulith_event_correlation ON modulith_event (correlation_id)
    WHERE correlation_id IS NOT NULL;
CREATE INDEX modulith_event_due ON modulith_event (due_date) WHERE due_date IS NOT NULL;

-- One row for each event that a listener has yet to finish.
CREATE TABLE modulith_delivery (
    id                     INTEGER PRIMARY KEY AUTOINCREMENT,
    event                  INTEGER NOT NULL,
    lane                   INTEGER NOT NULL,
    completion_attempts    INTEGER NOT NULL DEFAULT 0,
    failures               INTEGER NOT NULL DEFAULT 0,
    crashes                INTEGER NOT NULL DEFAULT 0,
    publication_date       TEXT NOT NULL,
    processing_date        TEXT,
    first_failure_date     TEXT,
    next_attempt_date      TEXT,
    last_resubmission_date TEXT,
    event_id               TEXT NOT NULL,
    decided                BOOLEAN NOT NULL, -- its publisher has applied the listener's condition
    requeued               BOOLEAN NOT NULL DEFAULT FALSE, -- it may be ready behind rows that were read
    status                 TEXT NOT NULL DEFAULT 'PUBLISHED',
    waits_for              TEXT, -- 'TIME', 'DELAY', 'OPERATOR' or 'KEY'; NULL when ready
    listener_id            TEXT NOT NULL,
    ordering_key           TEXT, -- NULL unless it takes part in its key's order
    last_error             TEXT
);
CREATE INDEX modulith_delivery_event ON modulith_delivery (event);
CREATE INDEX modulith_delivery_ready ON modulith_delivery (listener_id, lane, event)
    WHERE waits_for IS NULL;
CREATE INDEX modulith_delivery_timed ON modulith_delivery (listener_id, next_attempt_date)
    WHERE waits_for = 'TIME';
CREATE INDEX modulith_delivery_delayed ON modulith_delivery (listener_id, next_attempt_date)
    WHERE waits_for = 'DELAY';
CREATE INDEX modulith_delivery_parked ON modulith_delivery (listener_id, ordering_key, event)
    WHERE waits_for = 'KEY';
CREATE INDEX modulith_delivery_blocking ON modulith_delivery (listener_id, ordering_key, event)
    WHERE ordering_key IS NOT NULL AND waits_for IN ('TIME', 'OPERATOR');
CREATE INDEX modulith_delivery_failed ON modulith_delivery (listener_id, status, id)
    WHERE status IN ('FAILED', 'ABANDONED');

-- What is kept of a delivery that was completed or discarded, under the same id.
CREATE TABLE modulith_completion (
    id                     INTEGER PRIMARY KEY,
    event                  INTEGER NOT NULL,
    completion_attempts    INTEGER NOT NULL,
    publication_date       TEXT NOT NULL,
    completion_date        TEXT NOT NULL,
    next_attempt_date      TEXT,
    last_resubmission_date TEXT,
    archived               BOOLEAN NOT NULL,
    status                 TEXT NOT NULL,
    listener_id            TEXT NOT NULL,
    last_error             TEXT
);
CREATE INDEX modulith_completion_event ON modulith_completion (event);

-- `interests` says who hears what, `owners` who has which lanes, `purged` whether history was deleted, and
-- `upgrade` up to which id rows have been moved. Writes that must take turns change `lock` first.
CREATE TABLE modulith_state (name TEXT PRIMARY KEY, revision INTEGER NOT NULL, value TEXT NOT NULL);
INSERT INTO modulith_state VALUES
    ('interests', 0, '{}'), ('owners', 0, '{}'), ('purged', 0, '{}'), ('lock', 0, ''), ('upgrade', 0, '');

-- Each row beside its event, for people to query. Release 0.1 fails if it writes to these.
CREATE VIEW event_publication AS
SELECT own.id, event.event_id, own.listener_id, event.event_type, event.ordering_key, event.serialized_event,
    event.metadata, own.status, own.last_error, own.publication_date, own.next_attempt_date,
    own.last_resubmission_date, own.completion_attempts,
    NULL AS completion_date, own.processing_date, own.first_failure_date, own.failures,
    own.crashes, own.lane, own.ordering_key IS NOT NULL AS ordered, own.requeued, own.waits_for
FROM modulith_delivery AS own JOIN modulith_event AS event ON event.id = own.event
UNION ALL
SELECT own.id, event.event_id, own.listener_id, event.event_type, event.ordering_key, event.serialized_event,
    event.metadata, own.status, own.last_error, own.publication_date, own.next_attempt_date,
    own.last_resubmission_date, own.completion_attempts,
    own.completion_date, NULL AS processing_date, NULL AS first_failure_date, 0 AS failures,
    0 AS crashes, 0 AS lane, FALSE AS ordered, FALSE AS requeued, NULL AS waits_for
FROM modulith_completion AS own JOIN modulith_event AS event ON event.id = own.event
WHERE NOT own.archived;

CREATE VIEW event_publication_archive AS
SELECT own.id, event.event_id, own.listener_id, event.event_type, event.ordering_key, event.serialized_event,
    event.metadata, own.status, own.last_error, own.publication_date, own.next_attempt_date,
    own.last_resubmission_date, own.completion_attempts,
    own.completion_date, NULL AS processing_date, NULL AS first_failure_date, 0 AS failures,
    0 AS crashes, 0 AS lane, FALSE AS ordered, FALSE AS requeued, NULL AS waits_for
FROM modulith_completion AS own JOIN modulith_event AS event ON event.id = own.event
WHERE own.archived;

INSERT INTO modulith_version (version, breaking) VALUES (2, 1);

-- Migration 3
-- Moves the rows that are left. New ids go on from the old ones.
-- Moves a range of rows from format 1, where each had a copy of its event. It is one transaction.
UPDATE modulith_state SET revision = revision WHERE name = 'upgrade';

INSERT INTO modulith_old_rows (
    id, lane, completion_attempts, publication_date, next_attempt_date, last_resubmission_date, completion_date,
    event_id, ordered, status, listener_id, event_type, ordering_key, serialized_event, metadata, last_error
)
SELECT id, lane, completion_attempts, publication_date, next_attempt_date, last_resubmission_date, completion_date,
    event_id, ordered, status, listener_id, event_type, ordering_key, serialized_event, metadata, last_error
FROM modulith_old_archive
WHERE id > 0 AND id <= 9223372036854775807 AND id > (SELECT revision FROM modulith_state WHERE name = 'upgrade');

-- A row shares the event of the first row that is identical to it. Messages and time events are not
-- shared between listeners, and no listener may get two incomplete rows of one event.
-- `IS TRUE` and `+ 0` keep every plan on the index of event ids.
INSERT INTO modulith_moving (id, event)
SELECT id, CASE
    WHEN completion_date IS NULL AND (
        SELECT count(*) FROM modulith_old_rows AS twin
        WHERE twin.event_id = own.event_id AND twin.id + 0 < own.id AND twin.event_type = own.event_type
            AND (twin.listener_id = own.listener_id AND twin.completion_date IS NULL) IS TRUE
    ) > 0 THEN id
    ELSE coalesce((
        SELECT min(twin.id + 0) FROM modulith_old_rows AS twin
        WHERE twin.event_id = own.event_id AND twin.id + 0 < own.id AND twin.event_type = own.event_type
            AND (twin.listener_id = own.listener_id OR coalesce(own.ordering_key, '') <> 'modulith.time'
                AND NOT (substr(own.listener_id, 1, 6) = 'topic:' OR substr(own.listener_id, 1, 13) = 'subscription:')
                AND NOT (substr(twin.listener_id, 1, 6) = 'topic:' OR substr(twin.listener_id, 1, 13) = 'subscription:'))
            AND (twin.status = 'PUBLISHED' AND coalesce(twin.waits_for, '') = 'TIME')
                = (own.status = 'PUBLISHED' AND coalesce(own.waits_for, '') = 'TIME')
            AND (twin.ordering_key = own.ordering_key OR twin.ordering_key IS NULL AND own.ordering_key IS NULL) IS TRUE
            AND (twin.metadata = own.metadata OR twin.metadata IS NULL AND own.metadata IS NULL)
            AND twin.serialized_event = own.serialized_event
    ), id)
END
FROM modulith_old_rows AS own
WHERE id > 0 AND id <= 9223372036854775807 AND id > (SELECT revision FROM modulith_state WHERE name = 'upgrade');

-- Of events with one id and type, only the first is history.
INSERT INTO modulith_event (
    id, publication_date, due_date, event_id, event_type, ordering_key, metadata, serialized_event, kind
)
SELECT own.id, publication_date, CASE WHEN (own.status = 'PUBLISHED' AND coalesce(own.waits_for, '') = 'TIME') THEN next_attempt_date END,
    event_id, event_type, ordering_key, metadata, serialized_event, CASE
    WHEN (substr(own.listener_id, 1, 6) = 'topic:' OR substr(own.listener_id, 1, 13) = 'subscription:') THEN 'MESSAGE'
    WHEN ordering_key = 'modulith.time' OR (
        SELECT count(*) FROM modulith_old_rows AS twin
        WHERE twin.event_id = own.event_id AND twin.id + 0 < own.id AND twin.event_type = own.event_type
            AND NOT (substr(twin.listener_id, 1, 6) = 'topic:' OR substr(twin.listener_id, 1, 13) = 'subscription:')
    ) > 0 THEN 'PRIVATE'
    ELSE 'EVENT'
END
FROM modulith_moving AS moving LEFT JOIN modulith_old_rows AS own ON own.id = moving.id
WHERE moving.event = moving.id;

INSERT INTO modulith_delivery (
    id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date,
    next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, listener_id, last_error,
    ordering_key, waits_for
)
SELECT own.id, moving.event, lane, completion_attempts, failures, crashes, publication_date, processing_date,
    first_failure_date, next_attempt_date, last_resubmission_date, event_id, TRUE, requeued, status, listener_id,
    last_error, CASE WHEN ordered THEN ordering_key END,
    CASE WHEN (own.status = 'PUBLISHED' AND coalesce(own.waits_for, '') = 'TIME') THEN 'DELAY' ELSE waits_for END
FROM modulith_moving AS moving LEFT JOIN modulith_old_rows AS own ON own.id = moving.id
WHERE (completion_date IS NULL) IS TRUE;

INSERT INTO modulith_completion (
    id, event, completion_attempts, publication_date, completion_date, next_attempt_date, last_resubmission_date,
    status, listener_id, last_error, archived
)
SELECT own.id, moving.event, completion_attempts, publication_date, completion_date, next_attempt_date,
    last_resubmission_date, status, listener_id, last_error,
    (SELECT count(*) FROM modulith_old_archive AS archive WHERE archive.id = own.id) > 0
FROM modulith_moving AS moving LEFT JOIN modulith_old_rows AS own ON own.id = moving.id
WHERE (completion_date IS NULL) IS NOT TRUE;

DELETE FROM modulith_moving;

UPDATE modulith_state SET revision = 9223372036854775807 WHERE name = 'upgrade' AND revision < 9223372036854775807;

DELETE FROM sqlite_sequence WHERE name IN ('modulith_event', 'modulith_delivery');
INSERT INTO sqlite_sequence
SELECT column1, seq FROM sqlite_sequence, (VALUES ('modulith_event'), ('modulith_delivery'))
WHERE name = 'modulith_old_rows';

INSERT INTO modulith_version (version, breaking) VALUES (3, 1);

-- Migration 4
-- Release 0.1 kept only the events that a listener had a row for, so what it leaves is no whole history.
UPDATE modulith_state SET revision = 1
WHERE name = 'purged' AND EXISTS (SELECT 1 FROM modulith_listener);

-- All rows of format 1 have been moved.
DROP TABLE IF EXISTS modulith_old_rows;
DROP TABLE IF EXISTS modulith_old_archive;
DROP TABLE IF EXISTS modulith_moving;
DELETE FROM modulith_state WHERE name = 'upgrade';

INSERT INTO modulith_version (version, breaking) VALUES (4, 1);
DELETE FROM modulith_state;
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES (1, NULL, '2027-01-15T08:00:00.000000Z', NULL, '01a2f542-e271-701a-be3d-f2d1d2c8f445', NULL, 'EVENT', 'Job', NULL, NULL, '{"key":null,"n":1}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES (2, NULL, '2027-01-15T08:00:00.000000Z', NULL, '01a2f542-e3ca-7373-b29f-696e8f866fb6', NULL, 'EVENT', 'Job', NULL, NULL, '{"key":null,"n":2}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES (3, NULL, '2027-01-15T08:00:00.000000Z', NULL, '01a2f542-e3cb-7658-aedd-1350a847df04', NULL, 'EVENT', 'Job', 'a', NULL, '{"key":"a","n":3}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES (4, NULL, '2027-01-15T08:00:00.000000Z', NULL, '01a2f542-e3cb-7658-aedd-1351f0fb490d', NULL, 'EVENT', 'Job', 'a', NULL, '{"key":"a","n":4}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES (5, NULL, '2027-01-15T08:00:00.000000Z', NULL, '01a2f542-e3cb-7658-aedd-1352f56c4a8d', NULL, 'EVENT', 'Job', 'b', NULL, '{"key":"b","n":5}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES (6, NULL, '2027-01-15T08:00:00.000000Z', NULL, '01a2f542-e3cb-7658-aedd-135361532229', NULL, 'EVENT', 'Job', NULL, NULL, '{"key":null,"n":6}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES (7, NULL, '2027-01-15T08:00:00.000000Z', NULL, '01a2f542-e3cb-7658-aedd-13543516084d', NULL, 'EVENT', 'Job', NULL, NULL, '{"key":null,"n":7}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES (8, NULL, '2027-01-15T08:00:00.000000Z', NULL, '00000000-0000-0000-0000-000000000015', NULL, 'MESSAGE', 'Parcel', 'p', '{"eventId":"00000000-0000-0000-0000-000000000015","eventType":"Parcel"}', '{"n":21,"unknown":[]}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES (9, NULL, '2027-01-15T08:00:00.000000Z', NULL, '01a2f542-e50b-705c-814b-9d2b4466e4bb', NULL, 'EVENT', 'Job', 'running', '{"tenant":"acme"}', '{"key":"running","n":8}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES (10, NULL, '2027-01-15T08:00:00.000000Z', NULL, '01a2f542-e50b-705c-814b-9d2cf8f31dd0', NULL, 'EVENT', 'Job', 'nul 0, , ''quotes'', \ and 🦀', '{"tenant":"acme"}', '{"key":"nul \u0000, \u0010, ''quotes'', \\ and 🦀","n":9}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES (11, NULL, '2027-01-15T08:00:00.000000Z', '2027-01-15T09:00:00.000000Z', '01a2f542-e50c-7009-a068-54ed68967aa9', NULL, 'EVENT', 'Job', NULL, '{"tenant":"acme"}', '{"key":null,"n":10}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES (12, NULL, '2027-01-15T08:00:00.000000Z', NULL, '01a2f542-e50c-7009-a068-54ee8b5554a7', NULL, 'EVENT', 'Parcel', 'p', '{"tenant":"acme"}', '{"key":"p","n":22}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES (13, NULL, '2027-01-15T08:00:00.000000Z', NULL, '01a2f542-e50c-7009-a068-54ee8b5554a7', NULL, 'MESSAGE', 'Parcel', 'p', '{"tenant":"acme"}', '{"key":"p","n":22}');
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) VALUES (3, 3, 28, 1, 1, 0, '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z', '2027-01-15T09:00:00.000000Z', NULL, '01a2f542-e3cb-7658-aedd-1350a847df04', 1, 1, 'FAILED', 'TIME', 'plain', 'a', 'not now');
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) VALUES (4, 4, 28, 0, 0, 0, '2027-01-15T08:00:00.000000Z', NULL, NULL, NULL, NULL, '01a2f542-e3cb-7658-aedd-1351f0fb490d', 1, 1, 'PUBLISHED', 'KEY', 'plain', 'a', NULL);
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) VALUES (5, 5, 19, 1, 1, 0, '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z', NULL, NULL, '01a2f542-e3cb-7658-aedd-1352f56c4a8d', 1, 1, 'ABANDONED', 'OPERATOR', 'plain', 'b', 'never');
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) VALUES (7, 7, 13, 1, 0, 0, '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z', NULL, NULL, '2027-01-15T08:00:00.000000Z', '01a2f542-e3cb-7658-aedd-13543516084d', 1, 1, 'RESUBMITTED', NULL, 'plain', NULL, 'never');
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) VALUES (8, 8, 21, 1, 1, 0, '2027-01-15T08:00:00.000000Z', NULL, NULL, NULL, NULL, '00000000-0000-0000-0000-000000000015', 1, 0, 'ABANDONED', 'OPERATOR', 'subscription:parcels-sub', NULL, 'never');
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) VALUES (9, 9, 10, 1, 0, 0, '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z', NULL, NULL, NULL, '01a2f542-e50b-705c-814b-9d2b4466e4bb', 1, 0, 'PROCESSING', NULL, 'plain', 'running', NULL);
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) VALUES (10, 10, 17, 0, 0, 0, '2027-01-15T08:00:00.000000Z', NULL, NULL, NULL, NULL, '01a2f542-e50b-705c-814b-9d2cf8f31dd0', 1, 0, 'PUBLISHED', NULL, 'plain', 'nul 0, , ''quotes'', \ and 🦀', NULL);
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) VALUES (11, 11, 9, 0, 0, 0, '2027-01-15T08:00:00.000000Z', NULL, NULL, '2027-01-15T09:00:00.000000Z', NULL, '01a2f542-e50c-7009-a068-54ed68967aa9', 1, 0, 'PUBLISHED', 'DELAY', 'plain', NULL, NULL);
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) VALUES (12, 13, 15, 0, 0, 0, '2027-01-15T08:00:00.000000Z', NULL, NULL, NULL, NULL, '01a2f542-e50c-7009-a068-54ee8b5554a7', 1, 0, 'PUBLISHED', NULL, 'topic:parcels', 'p', NULL);
INSERT INTO modulith_completion (id, event, completion_attempts, publication_date, completion_date, next_attempt_date, last_resubmission_date, archived, status, listener_id, last_error) VALUES (1, 1, 1, '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z', NULL, NULL, 1, 'COMPLETED', 'plain', NULL);
INSERT INTO modulith_completion (id, event, completion_attempts, publication_date, completion_date, next_attempt_date, last_resubmission_date, archived, status, listener_id, last_error) VALUES (2, 2, 1, '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z', NULL, NULL, 0, 'COMPLETED', 'plain', NULL);
INSERT INTO modulith_completion (id, event, completion_attempts, publication_date, completion_date, next_attempt_date, last_resubmission_date, archived, status, listener_id, last_error) VALUES (6, 6, 1, '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z', NULL, NULL, 0, 'DISCARDED', 'plain', 'discarded: a test order; last error: never');
INSERT INTO modulith_state (name, revision, value) VALUES ('interests', 2229115935344187, '{"revision":2229115935344187,"types":{"DayPassed":{"daily":{"ordered":true}},"Job":{"plain":{"ordered":true}},"Parcel":{"topic:parcels":{"ordered":true}}}}');
INSERT INTO modulith_state (name, revision, value) VALUES ('owners', 8305902355482356, '{"revision":8305902355482356,"lanes":{"00000000-0000-0000-0000-000000000001":{"plain":4294967295}}}');
INSERT INTO modulith_state (name, revision, value) VALUES ('purged', 0, '{}');
INSERT INTO modulith_state (name, revision, value) VALUES ('lock', 0, '');
INSERT INTO modulith_inbox (subscriber, message_key, listener_id, publication_date, completion_date) VALUES ('parcels-sub/Parcel', '00000000-0000-0000-0000-000000000014', 'subscription:parcels-sub', '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z');
INSERT INTO modulith_inbox (subscriber, message_key, listener_id, publication_date, completion_date) VALUES ('subscription:parcels-sub', '5e6cd56a-5119-53f9-81a3-127c9185ff6f', 'subscription:parcels-sub', '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('daily', '{"event_types":["DayPassed"],"module":"system::sqlite","sources":{"DayPassed":"modulith::time"},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '{"day":"2027-01-15"}', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('plain', '{"event_types":["Job"],"module":"system::sqlite","sources":{"Job":"system::sqlite"},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 1, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('subscription:parcels-sub', '{"event_types":[],"module":"system::sqlite","sources":{},"topic":"parcels","takes":["Parcel"],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:9-lives', '{"event_types":["Cat"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:Bare', '{"event_types":["Bare"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:audit', '{"event_types":["Audited","Secret"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:by-channel', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:by-jms', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:by-kafka', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:by-keyword', '{"event_types":["ByKeyword"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:by-method', '{"event_types":["ByMethod"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:by-path', '{"event_types":["ByPath"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:by-rabbit', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:by-two', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:chain', '{"event_types":["Charged"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:customer.renamed', '{"event_types":["customer.renamed"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:elsewhere-1', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:exports', '{"event_types":["ExportV1"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:invoices', '{"event_types":["FromFile","InvoicedV1","invoice.issued"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:invoices-derived', '{"event_types":["Derived"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:invoices-derived-json', '{"event_types":["DerivedJson"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:invoices-json', '{"event_types":["Tagged"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:kit-receipts', '{"event_types":["Receipt"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:misfits', '{"event_types":["AsInvoice"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:no-ids', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:on-topic', '{"event_types":["OnTopic"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:order-events', '{"event_types":["CompletedV1"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:orders', '{"event_types":["Cancelled","Order","Ordered","Placed"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:orm-booked', '{"event_types":["Booked"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:parcels', '{"event_types":["Packed","Parcel"],"module":null,"sources":{"Parcel":"system::sqlite"},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 1, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:payments', '{"event_types":["PaymentTaken"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:sales-{region}-{size()}', '{"event_types":["Sold"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:shipped', '{"event_types":["Shipped"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:telemetry-relayed', '{"event_types":["Relayed"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:tenant-booked', '{"event_types":["Booked"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:unparsable', '{"event_types":["Event"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:wired-orders', '{"event_types":["OrderedV1"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-e4ca-7752-b2a7-88b408f37258', 0, 0, NULL);
INSERT INTO modulith_sample (minute, listener_id, handled, failed, backlog, lag_ms) VALUES (30000000, 'plain', 2, 4, 5, 0);
INSERT INTO modulith_sample (minute, listener_id, handled, failed, backlog, lag_ms) VALUES (30000000, 'subscription:parcels-sub', 1, 1, 0, 0);
INSERT INTO modulith_instance (id, leaving, manifest, format) VALUES ('00000000-0000-0000-0000-000000000001', 0, '{"name":"dead","delivers":true,"listeners":{"plain":{"event_types":[],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":[]},"destination":null}}}', 2);
