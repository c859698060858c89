-- The tables of format 2. Those of format 1 are set aside until their rows have been moved.
ALTER TABLE {prefix}event_publication RENAME TO {prefix}modulith_old_rows;
ALTER TABLE {prefix}event_publication_archive RENAME TO {prefix}modulith_old_archive;
CREATE TABLE {prefix}modulith_moving (id INTEGER PRIMARY KEY, event INTEGER NOT NULL);

-- An instance of release 0.1 that wakes up can neither join nor take lanes.
DROP TRIGGER {prefix}modulith_instance_gone;
DROP TABLE {prefix}modulith_lane;
DELETE FROM {prefix}modulith_instance;
ALTER TABLE {prefix}modulith_instance ADD format INTEGER NOT NULL DEFAULT 1
    CONSTRAINT modulith_was_upgraded CHECK (format > 1);

-- While it has one, none of a listener's rows is read.
ALTER TABLE {prefix}modulith_listener ADD backfill TEXT;

-- Each event once, whether or not anyone hears it. Its id is its position in the order of all.
CREATE TABLE {prefix}modulith_event (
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
CREATE INDEX {prefix}modulith_event_id ON {prefix}modulith_event (event_id);
CREATE INDEX {prefix}modulith_event_key ON {prefix}modulith_event (ordering_key) WHERE ordering_key IS NOT NULL;
CREATE INDEX {prefix}modulith_event_correlation ON {prefix}modulith_event (correlation_id)
    WHERE correlation_id IS NOT NULL;
CREATE INDEX {prefix}modulith_event_due ON {prefix}modulith_event (due_date) WHERE due_date IS NOT NULL;

-- One row for each event that a listener has yet to finish.
CREATE TABLE {prefix}modulith_delivery (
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
CREATE INDEX {prefix}modulith_delivery_event ON {prefix}modulith_delivery (event);
CREATE INDEX {prefix}modulith_delivery_ready ON {prefix}modulith_delivery (listener_id, lane, event)
    WHERE waits_for IS NULL;
CREATE INDEX {prefix}modulith_delivery_timed ON {prefix}modulith_delivery (listener_id, next_attempt_date)
    WHERE waits_for = 'TIME';
CREATE INDEX {prefix}modulith_delivery_delayed ON {prefix}modulith_delivery (listener_id, next_attempt_date)
    WHERE waits_for = 'DELAY';
CREATE INDEX {prefix}modulith_delivery_parked ON {prefix}modulith_delivery (listener_id, ordering_key, event)
    WHERE waits_for = 'KEY';
CREATE INDEX {prefix}modulith_delivery_blocking ON {prefix}modulith_delivery (listener_id, ordering_key, event)
    WHERE ordering_key IS NOT NULL AND waits_for IN ('TIME', 'OPERATOR');
CREATE INDEX {prefix}modulith_delivery_failed ON {prefix}modulith_delivery (listener_id, status, id)
    WHERE status IN ('FAILED', 'ABANDONED');

-- What is kept of a delivery that was completed or discarded, under the same id.
CREATE TABLE {prefix}modulith_completion (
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
CREATE INDEX {prefix}modulith_completion_event ON {prefix}modulith_completion (event);

-- `interests` says who hears what, `owners` who has which lanes, `purged` whether history was deleted, and
-- `upgrade` up to which id rows have been moved. Writes that must take turns change `lock` first.
CREATE TABLE {prefix}modulith_state (name TEXT PRIMARY KEY, revision INTEGER NOT NULL, value TEXT NOT NULL);
INSERT INTO {prefix}modulith_state VALUES
    ('interests', 0, '{}'), ('owners', 0, '{}'), ('purged', 0, '{}'), ('lock', 0, ''), ('upgrade', 0, '');

-- Each row beside its event, for people to query. Release 0.1 fails if it writes to these.
CREATE VIEW {prefix}event_publication AS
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

CREATE VIEW {prefix}event_publication_archive AS
SELECT own.id, event.event_id, own.listener_id, event.event_type, event.ordering_key, event.serialized_event,
    event.metadata, own.status, own.last_error, own.publication_date, own.next_attempt_date,
    own.last_resubmission_date, own.completion_attempts,
    own.completion_date, NULL AS processing_date, NULL AS first_failure_date, 0 AS failures,
    0 AS crashes, 0 AS lane, FALSE AS ordered, FALSE AS requeued, NULL AS waits_for
FROM {prefix}modulith_completion AS own JOIN {prefix}modulith_event AS event ON event.id = own.event
WHERE own.archived;
