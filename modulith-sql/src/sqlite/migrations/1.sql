-- One row for each event and listener. Dates are RFC 3339 text in UTC, with microseconds.
CREATE TABLE {prefix}event_publication (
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

CREATE INDEX {prefix}event_publication_incomplete ON {prefix}event_publication (id)
    WHERE completion_date IS NULL;
CREATE INDEX {prefix}event_publication_ready ON {prefix}event_publication (listener_id, lane, id)
    WHERE completion_date IS NULL AND waits_for IS NULL;
CREATE INDEX {prefix}event_publication_timed ON {prefix}event_publication (listener_id, next_attempt_date)
    WHERE waits_for = 'TIME';
CREATE INDEX {prefix}event_publication_parked ON {prefix}event_publication (listener_id, ordering_key, id)
    WHERE waits_for = 'KEY';
CREATE INDEX {prefix}event_publication_blocking ON {prefix}event_publication (listener_id, ordering_key, id)
    WHERE ordered AND waits_for IN ('TIME', 'OPERATOR');

-- For operators.
CREATE INDEX {prefix}event_publication_failed ON {prefix}event_publication (listener_id, status, id)
    WHERE status IN ('FAILED', 'ABANDONED');
CREATE INDEX {prefix}event_publication_event ON {prefix}event_publication (event_id);
CREATE INDEX {prefix}event_publication_key ON {prefix}event_publication (ordering_key)
    WHERE ordering_key IS NOT NULL;

CREATE TABLE {prefix}event_publication_archive AS SELECT * FROM {prefix}event_publication;
CREATE UNIQUE INDEX {prefix}event_publication_archive_id ON {prefix}event_publication_archive (id);
CREATE INDEX {prefix}event_publication_archive_event ON {prefix}event_publication_archive (event_id);
CREATE INDEX {prefix}event_publication_archive_key ON {prefix}event_publication_archive (ordering_key, id)
    WHERE ordering_key IS NOT NULL;

-- One row for each message that a subscriber has handled.
CREATE TABLE {prefix}modulith_inbox (
    subscriber       TEXT NOT NULL,
    message_key      TEXT NOT NULL,
    listener_id      TEXT NOT NULL,
    publication_date TEXT NOT NULL,
    completion_date  TEXT NOT NULL,
    PRIMARY KEY (subscriber, message_key)
) WITHOUT ROWID;
CREATE INDEX {prefix}modulith_inbox_age ON {prefix}modulith_inbox (completion_date);

CREATE TABLE {prefix}modulith_listener (
    id          TEXT PRIMARY KEY,
    profile     TEXT NOT NULL,
    calendar    TEXT NOT NULL DEFAULT '', -- how far its time events have been published
    last_start  TEXT NOT NULL,
    paused      BOOLEAN NOT NULL DEFAULT FALSE,
    revision    INTEGER NOT NULL DEFAULT 0
);

-- What the charts show: one row for each minute in which a listener had work.
CREATE TABLE {prefix}modulith_sample (
    minute      INTEGER NOT NULL,
    listener_id TEXT NOT NULL,
    handled     INTEGER NOT NULL,
    failed      INTEGER NOT NULL,
    backlog     INTEGER NOT NULL,
    lag_ms      INTEGER NOT NULL,
    PRIMARY KEY (minute, listener_id)
) WITHOUT ROWID;

-- An instance is alive while it holds its lock file.
CREATE TABLE {prefix}modulith_instance (
    id       TEXT PRIMARY KEY,
    leaving  BOOLEAN NOT NULL DEFAULT FALSE,
    manifest TEXT NOT NULL
);

-- A free lane has no row. A row without an owner is the lane of an instance that died.
CREATE TABLE {prefix}modulith_lane (
    listener_id TEXT NOT NULL,
    lane        INTEGER NOT NULL,
    owner       TEXT,
    inherited   BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (listener_id, lane)
);

-- A trigger, because the application may have turned foreign keys off.
CREATE TRIGGER {prefix}modulith_instance_gone AFTER DELETE ON {prefix}modulith_instance
BEGIN
    UPDATE {prefix}modulith_lane SET owner = NULL WHERE owner = OLD.id;
END;
