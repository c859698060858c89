-- The tables of format 2. Those of format 1 are set aside until their rows have been moved.
-- MySQL commits each of these on its own, so each can be run again.
SET @modulith_step = IF(EXISTS (
    SELECT 1 FROM information_schema.columns WHERE table_schema = database()
    AND table_name = '{prefix}modulith_old_rows' AND column_name = 'id'
), 'DO 0', 'RENAME TABLE {prefix}event_publication TO {prefix}modulith_old_rows,
    {prefix}event_publication_archive TO {prefix}modulith_old_archive');
PREPARE modulith_step FROM @modulith_step;
EXECUTE modulith_step;
CREATE TABLE IF NOT EXISTS {prefix}modulith_moving (id BIGINT PRIMARY KEY, event BIGINT NOT NULL) ENGINE = InnoDB;

-- An instance of release 0.1 that wakes up can neither join nor take lanes.
DROP TABLE IF EXISTS {prefix}modulith_lane;
DELETE FROM {prefix}modulith_instance;
SET @modulith_step = IF(EXISTS (
    SELECT 1 FROM information_schema.columns WHERE table_schema = database()
    AND table_name = '{prefix}modulith_instance' AND column_name = 'format'
), 'DO 0', 'ALTER TABLE {prefix}modulith_instance ADD format BIGINT NOT NULL DEFAULT 1,
    ADD CONSTRAINT {prefix}modulith_was_upgraded CHECK (format > 1)');
PREPARE modulith_step FROM @modulith_step;
EXECUTE modulith_step;

-- While it has one, none of a listener's rows is read.
SET @modulith_step = IF(EXISTS (
    SELECT 1 FROM information_schema.columns WHERE table_schema = database()
    AND table_name = '{prefix}modulith_listener' AND column_name = 'backfill'
), 'DO 0', 'ALTER TABLE {prefix}modulith_listener ADD backfill MEDIUMBLOB');
PREPARE modulith_step FROM @modulith_step;
EXECUTE modulith_step;
DEALLOCATE PREPARE modulith_step;

-- Each event once, whether or not anyone hears it. Its id is its position in the order of all.
CREATE TABLE IF NOT EXISTS {prefix}modulith_event (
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
CREATE TABLE IF NOT EXISTS {prefix}modulith_delivery (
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
CREATE TABLE IF NOT EXISTS {prefix}modulith_completion (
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
CREATE TABLE IF NOT EXISTS {prefix}modulith_state (
    name VARCHAR(16) CHARACTER SET ascii PRIMARY KEY, revision BIGINT NOT NULL, value MEDIUMTEXT NOT NULL
) ENGINE = InnoDB CHARACTER SET utf8mb4;
INSERT IGNORE INTO {prefix}modulith_state VALUES
    ('interests', 0, '{}'), ('owners', 0, '{}'), ('purged', 0, '{}'), ('lock', 0, ''), ('upgrade', 0, '');

-- Each row beside its event, for people to query. Release 0.1 fails if it writes to these.
CREATE OR REPLACE SQL SECURITY INVOKER VIEW {prefix}event_publication AS
SELECT own.id, event.event_id, own.listener_id, event.event_type, event.ordering_key, event.serialized_event,
    event.metadata, own.status, own.last_error, own.publication_date, own.next_attempt_date,
    own.last_resubmission_date, own.completion_attempts,
    NULL AS completion_date, own.processing_date, own.first_failure_date, own.failures,
    own.crashes, own.lane, own.ordering_key IS NOT NULL AS ordered, own.requeued, own.waits_for
FROM {prefix}modulith_delivery AS own JOIN {prefix}modulith_event AS event ON event.id = own.event
UNION ALL
SELECT own.id, event.event_id, own.listener_id, event.event_type, event.ordering_key, event.serialized_event,
    event.metadata, own.status, own.last_error, own.publication_date, own.next_attempt_date,
    own.last_resubmission_date, own.completion_attempts,
    own.completion_date, NULL AS processing_date, NULL AS first_failure_date, 0 AS failures,
    0 AS crashes, 0 AS lane, FALSE AS ordered, FALSE AS requeued, NULL AS waits_for
FROM {prefix}modulith_completion AS own JOIN {prefix}modulith_event AS event ON event.id = own.event
WHERE NOT own.archived;

CREATE OR REPLACE SQL SECURITY INVOKER VIEW {prefix}event_publication_archive AS
SELECT own.id, event.event_id, own.listener_id, event.event_type, event.ordering_key, event.serialized_event,
    event.metadata, own.status, own.last_error, own.publication_date, own.next_attempt_date,
    own.last_resubmission_date, own.completion_attempts,
    own.completion_date, NULL AS processing_date, NULL AS first_failure_date, 0 AS failures,
    0 AS crashes, 0 AS lane, FALSE AS ordered, FALSE AS requeued, NULL AS waits_for
FROM {prefix}modulith_completion AS own JOIN {prefix}modulith_event AS event ON event.id = own.event
WHERE own.archived;
