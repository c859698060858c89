CREATE TABLE IF NOT EXISTS modulith_version (version BIGINT PRIMARY KEY, breaking INTEGER NOT NULL DEFAULT 1);

-- Migration 1
-- MySQL commits each of these on its own, so each can be run again.

-- One row for each event and listener. Dates are in UTC. Names and keys are bytes, since the
-- collations that MySQL and MariaDB share ignore letter case or trailing spaces.
CREATE TABLE IF NOT EXISTS event_publication (
    id                     BIGINT AUTO_INCREMENT PRIMARY KEY,
    lane                   TINYINT NOT NULL,
    completion_attempts    BIGINT NOT NULL DEFAULT 0,
    failures               BIGINT NOT NULL DEFAULT 0,
    crashes                BIGINT NOT NULL DEFAULT 0,
    publication_date       DATETIME(6) NOT NULL,
    processing_date        DATETIME(6),
    first_failure_date     DATETIME(6),
    next_attempt_date      DATETIME(6),
    last_resubmission_date DATETIME(6),
    completion_date        DATETIME(6),
    event_id               CHAR(36) CHARACTER SET ascii NOT NULL,
    ordered                BOOLEAN NOT NULL,
    requeued               BOOLEAN NOT NULL DEFAULT FALSE,
    status                 VARCHAR(12) CHARACTER SET ascii NOT NULL DEFAULT 'PUBLISHED',
    waits_for              VARCHAR(8) CHARACTER SET ascii, -- 'TIME', 'OPERATOR' or 'KEY'; NULL when ready or finished
    listener_id            VARBINARY(800) NOT NULL,
    event_type             BLOB NOT NULL,
    ordering_key           MEDIUMBLOB,
    serialized_event       LONGTEXT NOT NULL,
    metadata               MEDIUMTEXT,
    last_error             MEDIUMTEXT,

    -- In place of partial indexes. Completing a row changes only the first.
    queue    VARCHAR(8) CHARACTER SET ascii AS (IF(completion_date IS NULL, coalesce(waits_for, 'READY'), NULL)) STORED,
    due      DATETIME(6) AS (IF(waits_for = 'TIME', next_attempt_date, NULL)) STORED,
    hold     VARCHAR(8) CHARACTER SET ascii AS (IF(waits_for = 'KEY', 'PARKED', IF(ordered AND waits_for IS NOT NULL, 'BLOCKING', NULL))) STORED,
    held_key VARBINARY(2048) AS (IF(ordered AND waits_for IS NOT NULL, ordering_key, NULL)) STORED,
    failure  VARCHAR(12) CHARACTER SET ascii AS (IF(status IN ('FAILED', 'ABANDONED'), status, NULL)) STORED,
    key_hash INT UNSIGNED AS (crc32(ordering_key)) STORED,
    bytes    BIGINT AS (octet_length(serialized_event)) STORED,

    INDEX by_queue (queue, listener_id, lane, id, bytes),
    INDEX by_due (listener_id, due),
    INDEX by_hold (listener_id, hold, held_key, id),
    INDEX by_failure (failure, listener_id, id),
    INDEX by_completion (completion_date, id),
    INDEX by_event (event_id),
    INDEX by_key (key_hash, id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- This fails if the table above was there already, and is another program's.
DO (SELECT held_key FROM event_publication LIMIT 1);

CREATE TABLE IF NOT EXISTS event_publication_archive (
    PRIMARY KEY (id), INDEX by_event (event_id), INDEX by_key (key_hash, id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC SELECT * FROM event_publication LIMIT 0;

-- One row for each message that a subscriber has handled.
CREATE TABLE IF NOT EXISTS modulith_inbox (
    subscriber       VARBINARY(1024) NOT NULL,
    message_key      VARBINARY(2048) NOT NULL,
    listener_id      VARBINARY(800) NOT NULL,
    publication_date DATETIME(6) NOT NULL,
    completion_date  DATETIME(6) NOT NULL,
    PRIMARY KEY (subscriber, message_key),
    INDEX by_age (completion_date)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS modulith_listener (
    id         VARBINARY(800) PRIMARY KEY,
    profile    MEDIUMTEXT NOT NULL,
    calendar   VARBINARY(1024) NOT NULL DEFAULT '', -- how far its time events have been published
    last_start CHAR(36) CHARACTER SET ascii NOT NULL,
    paused     BOOLEAN NOT NULL DEFAULT FALSE,
    revision   BIGINT NOT NULL DEFAULT 0
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4;

-- What the charts show: one row for each minute in which a listener had work.
CREATE TABLE IF NOT EXISTS modulith_sample (
    minute      BIGINT NOT NULL,
    listener_id VARBINARY(800) NOT NULL,
    handled     BIGINT NOT NULL,
    failed      BIGINT NOT NULL,
    backlog     BIGINT NOT NULL,
    lag_ms      BIGINT NOT NULL,
    PRIMARY KEY (minute, listener_id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS modulith_instance (
    id        CHAR(36) CHARACTER SET ascii PRIMARY KEY,
    lease_end DATETIME(6) NOT NULL,
    leaving   BOOLEAN NOT NULL DEFAULT FALSE,
    manifest  MEDIUMTEXT NOT NULL
) ENGINE = InnoDB CHARACTER SET utf8mb4;

-- A free lane has no row. A row without an owner is the lane of an instance that died.
CREATE TABLE IF NOT EXISTS modulith_lane (
    listener_id VARBINARY(800) NOT NULL,
    lane        TINYINT NOT NULL,
    owner       CHAR(36) CHARACTER SET ascii,
    inherited   BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (listener_id, lane),
    FOREIGN KEY (owner) REFERENCES modulith_instance (id) ON DELETE SET NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

INSERT INTO modulith_version (version, breaking) VALUES (1, 1);

-- Migration 2
-- The tables of format 2. Those of format 1 are set aside until their rows have been moved.
-- MySQL commits each of these on its own, so each can be run again.
SET @modulith_step = IF(EXISTS (
    SELECT 1 FROM information_schema.columns WHERE table_schema = database()
    AND table_name = 'modulith_old_rows' AND column_name = 'id'
), 'DO 0', 'RENAME TABLE event_publication TO modulith_old_rows,
    event_publication_archive TO modulith_old_archive');
PREPARE modulith_step FROM @modulith_step;
EXECUTE modulith_step;
CREATE TABLE IF NOT EXISTS modulith_moving (id BIGINT PRIMARY KEY, event BIGINT NOT NULL) ENGINE = InnoDB;

-- An instance of release 0.1 that wakes up can neither join nor take lanes.
DROP TABLE IF EXISTS modulith_lane;
DELETE FROM modulith_instance;
SET @modulith_step = IF(EXISTS (
    SELECT 1 FROM information_schema.columns WHERE table_schema = database()
    AND table_name = 'modulith_instance' AND column_name = 'format'
), 'DO 0', 'ALTER TABLE modulith_instance ADD format BIGINT NOT NULL DEFAULT 1,
    ADD CONSTRAINT modulith_was_upgraded CHECK (format > 1)');
PREPARE modulith_step FROM @modulith_step;
EXECUTE modulith_step;

-- While it has one, none of a listener's rows is read.
SET @modulith_step = IF(EXISTS (
    SELECT 1 FROM information_schema.columns WHERE table_schema = database()
    AND table_name = 'modulith_listener' AND column_name = 'backfill'
), 'DO 0', 'ALTER TABLE modulith_listener ADD backfill MEDIUMBLOB');
PREPARE modulith_step FROM @modulith_step;
EXECUTE modulith_step;
DEALLOCATE PREPARE modulith_step;

-- Each event once, whether or not anyone hears it. Its id is its position in the order of all.
CREATE TABLE IF NOT EXISTS modulith_event (
    id               BIGINT AUTO_INCREMENT PRIMARY KEY,
    moved_from       BIGINT, -- its id while it was delayed
    publication_date DATETIME(6) NOT NULL,
    due_date         DATETIME(6), -- only while it is delayed
    event_id         CHAR(36) CHARACTER SET ascii NOT NULL,
    correlation_id   CHAR(36) CHARACTER SET ascii,
    kind             VARCHAR(8) CHARACTER SET ascii NOT NULL,
    event_type       BLOB NOT NULL,
    ordering_key     MEDIUMBLOB,
    metadata         MEDIUMTEXT,
    serialized_event LONGTEXT NOT NULL,

    key_hash INT UNSIGNED AS (crc32(ordering_key)) STORED,
    bytes    BIGINT AS (octet_length(serialized_event)) STORED,

    INDEX by_id (event_id),
    INDEX by_key (key_hash, id),
    INDEX by_correlation (correlation_id),
    INDEX by_due (due_date, id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- One row for each event that a listener has yet to finish.
CREATE TABLE IF NOT EXISTS modulith_delivery (
    id                     BIGINT AUTO_INCREMENT PRIMARY KEY,
    event                  BIGINT NOT NULL,
    lane                   TINYINT NOT NULL,
    completion_attempts    BIGINT NOT NULL DEFAULT 0,
    failures               BIGINT NOT NULL DEFAULT 0,
    crashes                BIGINT NOT NULL DEFAULT 0,
    publication_date       DATETIME(6) NOT NULL,
    processing_date        DATETIME(6),
    first_failure_date     DATETIME(6),
    next_attempt_date      DATETIME(6),
    last_resubmission_date DATETIME(6),
    event_id               CHAR(36) CHARACTER SET ascii NOT NULL,
    decided                BOOLEAN NOT NULL, -- its publisher has applied the listener's condition
    requeued               BOOLEAN NOT NULL DEFAULT FALSE,
    status                 VARCHAR(12) CHARACTER SET ascii NOT NULL DEFAULT 'PUBLISHED',
    waits_for              VARCHAR(8) CHARACTER SET ascii, -- 'TIME', 'DELAY', 'OPERATOR' or 'KEY'; NULL when ready
    listener_id            VARBINARY(800) NOT NULL,
    ordering_key           VARBINARY(2048), -- NULL unless it takes part in its key's order
    last_error             MEDIUMTEXT,

    -- In place of partial indexes.
    queue    VARCHAR(8) CHARACTER SET ascii AS (coalesce(waits_for, 'READY')) STORED,
    hold     VARCHAR(8) CHARACTER SET ascii AS (
        IF(waits_for = 'KEY', 'PARKED', IF(ordering_key IS NOT NULL AND waits_for IN ('TIME', 'OPERATOR'), 'BLOCKING', NULL))
    ) STORED,
    held_key VARBINARY(2048) AS (IF(waits_for IN ('KEY', 'TIME', 'OPERATOR'), ordering_key, NULL)) STORED,
    failure  VARCHAR(12) CHARACTER SET ascii AS (IF(status IN ('FAILED', 'ABANDONED'), status, NULL)) STORED,

    INDEX by_queue (queue, listener_id, lane, event),
    INDEX by_due (waits_for, listener_id, next_attempt_date),
    INDEX by_hold (hold, listener_id, held_key, event),
    INDEX by_failure (failure, listener_id, id),
    INDEX by_event (event)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- What is kept of a delivery that was completed or discarded, under the same id.
CREATE TABLE IF NOT EXISTS modulith_completion (
    id                     BIGINT PRIMARY KEY,
    event                  BIGINT NOT NULL,
    completion_attempts    BIGINT NOT NULL,
    publication_date       DATETIME(6) NOT NULL,
    completion_date        DATETIME(6) NOT NULL,
    next_attempt_date      DATETIME(6),
    last_resubmission_date DATETIME(6),
    archived               BOOLEAN NOT NULL,
    status                 VARCHAR(12) CHARACTER SET ascii NOT NULL,
    listener_id            VARBINARY(800) NOT NULL,
    last_error             MEDIUMTEXT,
    INDEX by_event (event)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- `interests` says who hears what, `owners` who has which lanes, `purged` whether history was deleted, and
-- `upgrade` up to which id rows have been moved. Writes that must take turns change `lock` first.
CREATE TABLE IF NOT EXISTS modulith_state (
    name VARCHAR(16) CHARACTER SET ascii PRIMARY KEY, revision BIGINT NOT NULL, value MEDIUMTEXT NOT NULL
) ENGINE = InnoDB CHARACTER SET utf8mb4;
INSERT IGNORE INTO modulith_state VALUES
    ('interests', 0, '{}'), ('owners', 0, '{}'), ('purged', 0, '{}'), ('lock', 0, ''), ('upgrade', 0, '');

-- Each row beside its event, for people to query. Release 0.1 fails if it writes to these.
CREATE OR REPLACE SQL SECURITY INVOKER VIEW event_publication AS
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

CREATE OR REPLACE SQL SECURITY INVOKER VIEW event_publication_archive AS
SELECT own.id, event.event_id, own.listener_id, event.event_type, event.ordering_key, event.serialized_event,
    event.metadata, own.status, own.last_error, own.publication_date, own.next_attempt_date,
    own.last_resubmission_date, own.completion_attempts,
    own.completion_date, NULL AS processing_date, NULL AS first_failure_date, 0 AS failures,
    0 AS crashes, 0 AS lane, FALSE AS ordered, FALSE AS requeued, NULL AS waits_for
FROM modulith_completion AS own JOIN modulith_event AS event ON event.id = own.event
WHERE own.archived;

INSERT INTO modulith_version (version, breaking) VALUES (2, 1);

-- Migration 3
-- Moves the rows that are left.
START TRANSACTION;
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

COMMIT;

-- New ids go on from the old ones. A counter keeps what an insert did to it, also after a rollback.
START TRANSACTION;
INSERT INTO modulith_old_rows (lane, publication_date, event_id, ordered, listener_id, event_type, serialized_event)
VALUES (0, now(), '', FALSE, '', '', '');
SET @modulith_last = last_insert_id() - 1;
INSERT IGNORE INTO modulith_event (id, publication_date, event_id, kind, event_type, serialized_event)
SELECT @modulith_last, now(), '', '', '', '' FROM DUAL WHERE @modulith_last > 0;
INSERT IGNORE INTO modulith_delivery (id, event, lane, publication_date, event_id, decided, listener_id)
SELECT @modulith_last, 0, 0, now(), '', TRUE, '' FROM DUAL WHERE @modulith_last > 0;
ROLLBACK;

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
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES ('1', NULL, '2027-01-15 08:00:00.000000', NULL, '01a2f542-c870-77e0-a248-24b63d8345b8', NULL, 'EVENT', 'Job', NULL, NULL, '{"key":null,"n":1}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES ('2', NULL, '2027-01-15 08:00:00.000000', NULL, '01a2f542-cbf1-776a-99b1-73d3ac42fd52', NULL, 'EVENT', 'Job', NULL, NULL, '{"key":null,"n":2}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES ('3', NULL, '2027-01-15 08:00:00.000000', NULL, '01a2f542-cbf2-77db-96b0-a817e14973c8', NULL, 'EVENT', 'Job', 'a', NULL, '{"key":"a","n":3}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES ('4', NULL, '2027-01-15 08:00:00.000000', NULL, '01a2f542-cbf2-77db-96b0-a818d7357ae6', NULL, 'EVENT', 'Job', 'a', NULL, '{"key":"a","n":4}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES ('5', NULL, '2027-01-15 08:00:00.000000', NULL, '01a2f542-cbf2-77db-96b0-a819a4e985bf', NULL, 'EVENT', 'Job', 'b', NULL, '{"key":"b","n":5}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES ('6', NULL, '2027-01-15 08:00:00.000000', NULL, '01a2f542-cbf2-77db-96b0-a81a24806751', NULL, 'EVENT', 'Job', NULL, NULL, '{"key":null,"n":6}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES ('7', NULL, '2027-01-15 08:00:00.000000', NULL, '01a2f542-cbf2-77db-96b0-a81b8151d42e', NULL, 'EVENT', 'Job', NULL, NULL, '{"key":null,"n":7}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES ('8', NULL, '2027-01-15 08:00:00.000000', NULL, '00000000-0000-0000-0000-000000000015', NULL, 'MESSAGE', 'Parcel', 'p', '{"eventId":"00000000-0000-0000-0000-000000000015","eventType":"Parcel"}', '{"n":21,"unknown":[]}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES ('9', NULL, '2027-01-15 08:00:00.000000', NULL, '01a2f542-d147-718a-ad0b-33bb664b9cb5', NULL, 'EVENT', 'Job', 'running', '{"tenant":"acme"}', '{"key":"running","n":8}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES ('10', NULL, '2027-01-15 08:00:00.000000', NULL, '01a2f542-d147-718a-ad0b-33bc34c15e30', NULL, 'EVENT', 'Job', 'nul 0, , \'quotes\', \\ and 🦀', '{"tenant":"acme"}', '{"key":"nul \\u0000, \\u0010, \'quotes\', \\\\ and 🦀","n":9}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES ('11', NULL, '2027-01-15 08:00:00.000000', '2027-01-15 09:00:00.000000', '01a2f542-d147-718a-ad0b-33bd6b4cc965', NULL, 'EVENT', 'Job', NULL, '{"tenant":"acme"}', '{"key":null,"n":10}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES ('12', NULL, '2027-01-15 08:00:00.000000', NULL, '01a2f542-d147-718a-ad0b-33be169869c6', NULL, 'EVENT', 'Parcel', 'p', '{"tenant":"acme"}', '{"key":"p","n":22}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) VALUES ('13', NULL, '2027-01-15 08:00:00.000000', NULL, '01a2f542-d147-718a-ad0b-33be169869c6', NULL, 'MESSAGE', 'Parcel', 'p', '{"tenant":"acme"}', '{"key":"p","n":22}');
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) VALUES ('3', '3', '28', '1', '1', '0', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000', '2027-01-15 09:00:00.000000', NULL, '01a2f542-cbf2-77db-96b0-a817e14973c8', '1', '0', 'FAILED', 'TIME', 'plain', 'a', 'not now');
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) VALUES ('4', '4', '28', '0', '0', '0', '2027-01-15 08:00:00.000000', NULL, NULL, NULL, NULL, '01a2f542-cbf2-77db-96b0-a818d7357ae6', '1', '0', 'PUBLISHED', 'KEY', 'plain', 'a', NULL);
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) VALUES ('5', '5', '19', '1', '1', '0', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000', NULL, NULL, '01a2f542-cbf2-77db-96b0-a819a4e985bf', '1', '0', 'ABANDONED', 'OPERATOR', 'plain', 'b', 'never');
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) VALUES ('7', '7', '14', '1', '0', '0', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000', NULL, NULL, '2027-01-15 08:00:00.000000', '01a2f542-cbf2-77db-96b0-a81b8151d42e', '1', '1', 'RESUBMITTED', NULL, 'plain', NULL, 'never');
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) VALUES ('8', '8', '21', '1', '1', '0', '2027-01-15 08:00:00.000000', NULL, NULL, NULL, NULL, '00000000-0000-0000-0000-000000000015', '1', '0', 'ABANDONED', 'OPERATOR', 'subscription:parcels-sub', NULL, 'never');
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) VALUES ('9', '9', '10', '1', '0', '0', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000', NULL, NULL, NULL, '01a2f542-d147-718a-ad0b-33bb664b9cb5', '1', '0', 'PROCESSING', NULL, 'plain', 'running', NULL);
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) VALUES ('10', '10', '17', '0', '0', '0', '2027-01-15 08:00:00.000000', NULL, NULL, NULL, NULL, '01a2f542-d147-718a-ad0b-33bc34c15e30', '1', '0', 'PUBLISHED', NULL, 'plain', 'nul 0, , \'quotes\', \\ and 🦀', NULL);
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) VALUES ('11', '11', '5', '0', '0', '0', '2027-01-15 08:00:00.000000', NULL, NULL, '2027-01-15 09:00:00.000000', NULL, '01a2f542-d147-718a-ad0b-33bd6b4cc965', '1', '0', 'PUBLISHED', 'DELAY', 'plain', NULL, NULL);
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) VALUES ('12', '13', '15', '0', '0', '0', '2027-01-15 08:00:00.000000', NULL, NULL, NULL, NULL, '01a2f542-d147-718a-ad0b-33be169869c6', '1', '0', 'PUBLISHED', NULL, 'topic:parcels', 'p', NULL);
INSERT INTO modulith_completion (id, event, completion_attempts, publication_date, completion_date, next_attempt_date, last_resubmission_date, archived, status, listener_id, last_error) VALUES ('1', '1', '1', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000', NULL, NULL, '1', 'COMPLETED', 'plain', NULL);
INSERT INTO modulith_completion (id, event, completion_attempts, publication_date, completion_date, next_attempt_date, last_resubmission_date, archived, status, listener_id, last_error) VALUES ('2', '2', '1', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000', NULL, NULL, '0', 'COMPLETED', 'plain', NULL);
INSERT INTO modulith_completion (id, event, completion_attempts, publication_date, completion_date, next_attempt_date, last_resubmission_date, archived, status, listener_id, last_error) VALUES ('6', '6', '1', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000', NULL, NULL, '0', 'DISCARDED', 'plain', 'discarded: a test order; last error: never');
INSERT INTO modulith_state (name, revision, value) VALUES ('interests', '3713384819379173', '{"revision":3713384819379173,"types":{"DayPassed":{"daily":{"ordered":true}},"Job":{"plain":{"ordered":true}},"Parcel":{"topic:parcels":{"ordered":true}}}}');
INSERT INTO modulith_state (name, revision, value) VALUES ('lock', '0', '');
INSERT INTO modulith_state (name, revision, value) VALUES ('owners', '551405601479817', '{"revision":551405601479817,"lanes":{"00000000-0000-0000-0000-000000000001":{"plain":4294967295}}}');
INSERT INTO modulith_state (name, revision, value) VALUES ('purged', '0', '{}');
INSERT INTO modulith_inbox (subscriber, message_key, listener_id, publication_date, completion_date) VALUES ('parcels-sub/Parcel', '00000000-0000-0000-0000-000000000014', 'subscription:parcels-sub', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000');
INSERT INTO modulith_inbox (subscriber, message_key, listener_id, publication_date, completion_date) VALUES ('subscription:parcels-sub', '5e6cd56a-5119-53f9-81a3-127c9185ff6f', 'subscription:parcels-sub', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('daily', '{"event_types":["DayPassed"],"module":"system::mysql","sources":{"DayPassed":"modulith::time"},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '{"day":"2027-01-15"}', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('plain', '{"event_types":["Job"],"module":"system::mysql","sources":{"Job":"system::mysql"},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '1', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('subscription:parcels-sub', '{"event_types":[],"module":"system::mysql","sources":{},"topic":"parcels","takes":["Parcel"],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:9-lives', '{"event_types":["Cat"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:Bare', '{"event_types":["Bare"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:audit', '{"event_types":["Audited","Secret"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:by-channel', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:by-jms', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:by-kafka', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:by-keyword', '{"event_types":["ByKeyword"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:by-method', '{"event_types":["ByMethod"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:by-path', '{"event_types":["ByPath"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:by-rabbit', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:by-two', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:chain', '{"event_types":["Charged"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:customer.renamed', '{"event_types":["customer.renamed"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:elsewhere-1', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:exports', '{"event_types":["ExportV1"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:invoices', '{"event_types":["FromFile","InvoicedV1","invoice.issued"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:invoices-derived', '{"event_types":["Derived"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:invoices-derived-json', '{"event_types":["DerivedJson"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:invoices-json', '{"event_types":["Tagged"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:kit-receipts', '{"event_types":["Receipt"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:misfits', '{"event_types":["AsInvoice"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:no-ids', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:on-topic', '{"event_types":["OnTopic"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:order-events', '{"event_types":["CompletedV1"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:orders', '{"event_types":["Cancelled","Order","Ordered","Placed"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:orm-booked', '{"event_types":["Booked"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:parcels', '{"event_types":["Packed","Parcel"],"module":null,"sources":{"Parcel":"system::mysql"},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '1', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:payments', '{"event_types":["PaymentTaken"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:sales-{region}-{size()}', '{"event_types":["Sold"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:shipped', '{"event_types":["Shipped"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:telemetry-relayed', '{"event_types":["Relayed"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:tenant-booked', '{"event_types":["Booked"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:unparsable', '{"event_types":["Event"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) VALUES ('topic:wired-orders', '{"event_types":["OrderedV1"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-cf6f-7535-9b3b-117c52cff7c9', '0', '0', NULL);
INSERT INTO modulith_sample (minute, listener_id, handled, failed, backlog, lag_ms) VALUES ('30000000', 'plain', '2', '4', '5', '0');
INSERT INTO modulith_sample (minute, listener_id, handled, failed, backlog, lag_ms) VALUES ('30000000', 'subscription:parcels-sub', '1', '1', '1', '0');
INSERT INTO modulith_instance (id, lease_end, leaving, manifest, format) VALUES ('00000000-0000-0000-0000-000000000001', '2027-01-08 12:25:26.723867', '0', '{"name":"dead","delivers":true,"listeners":{"plain":{"event_types":[],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":[]},"destination":null}}}', '2');
