-- MySQL commits each of these on its own, so each can be run again.

-- One row for each event and listener. Dates are in UTC. Names and keys are bytes, since the
-- collations that MySQL and MariaDB share ignore letter case or trailing spaces.
CREATE TABLE IF NOT EXISTS {prefix}event_publication (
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
DO (SELECT held_key FROM {prefix}event_publication LIMIT 1);

CREATE TABLE IF NOT EXISTS {prefix}event_publication_archive (
    PRIMARY KEY (id), INDEX by_event (event_id), INDEX by_key (key_hash, id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC SELECT * FROM {prefix}event_publication LIMIT 0;

-- One row for each message that a subscriber has handled.
CREATE TABLE IF NOT EXISTS {prefix}modulith_inbox (
    subscriber       VARBINARY(1024) NOT NULL,
    message_key      VARBINARY(2048) NOT NULL,
    listener_id      VARBINARY(800) NOT NULL,
    publication_date DATETIME(6) NOT NULL,
    completion_date  DATETIME(6) NOT NULL,
    PRIMARY KEY (subscriber, message_key),
    INDEX by_age (completion_date)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS {prefix}modulith_listener (
    id         VARBINARY(800) PRIMARY KEY,
    profile    MEDIUMTEXT NOT NULL,
    calendar   VARBINARY(1024) NOT NULL DEFAULT '', -- how far its time events have been published
    last_start CHAR(36) CHARACTER SET ascii NOT NULL,
    paused     BOOLEAN NOT NULL DEFAULT FALSE,
    revision   BIGINT NOT NULL DEFAULT 0
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4;

-- What the charts show: one row for each minute in which a listener had work.
CREATE TABLE IF NOT EXISTS {prefix}modulith_sample (
    minute      BIGINT NOT NULL,
    listener_id VARBINARY(800) NOT NULL,
    handled     BIGINT NOT NULL,
    failed      BIGINT NOT NULL,
    backlog     BIGINT NOT NULL,
    lag_ms      BIGINT NOT NULL,
    PRIMARY KEY (minute, listener_id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS {prefix}modulith_instance (
    id        CHAR(36) CHARACTER SET ascii PRIMARY KEY,
    lease_end DATETIME(6) NOT NULL,
    leaving   BOOLEAN NOT NULL DEFAULT FALSE,
    manifest  MEDIUMTEXT NOT NULL
) ENGINE = InnoDB CHARACTER SET utf8mb4;

-- A free lane has no row. A row without an owner is the lane of an instance that died.
CREATE TABLE IF NOT EXISTS {prefix}modulith_lane (
    listener_id VARBINARY(800) NOT NULL,
    lane        TINYINT NOT NULL,
    owner       CHAR(36) CHARACTER SET ascii,
    inherited   BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (listener_id, lane),
    FOREIGN KEY (owner) REFERENCES {prefix}modulith_instance (id) ON DELETE SET NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;
