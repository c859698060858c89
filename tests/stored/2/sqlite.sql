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
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, metadata, last_error, serialized_event) VALUES (2, 26, 1, 0, 0, '2027-01-15T08:00:00.000000Z', NULL, NULL, NULL, NULL, '2027-01-15T08:00:00.000000Z', '01a2e9b8-6e01-702b-9eb1-9dd16fee4fc1', 0, 0, 'COMPLETED', NULL, 'plain', 'Job', NULL, NULL, NULL, '{"key":null,"n":2}');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, metadata, last_error, serialized_event) VALUES (3, 28, 1, 1, 0, '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z', '2027-01-15T09:00:00.000000Z', NULL, NULL, '01a2e9b8-6e01-702b-9eb1-9dd2d4a0d5dc', 1, 1, 'FAILED', 'TIME', 'plain', 'Job', 'a', NULL, 'not now', '{"key":"a","n":3}');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, metadata, last_error, serialized_event) VALUES (4, 28, 0, 0, 0, '2027-01-15T08:00:00.000000Z', NULL, NULL, NULL, NULL, NULL, '01a2e9b8-6e01-702b-9eb1-9dd39074b2a1', 1, 1, 'PUBLISHED', 'KEY', 'plain', 'Job', 'a', NULL, NULL, '{"key":"a","n":4}');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, metadata, last_error, serialized_event) VALUES (5, 19, 1, 1, 0, '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z', NULL, NULL, NULL, '01a2e9b8-6e01-702b-9eb1-9dd40b54bb31', 1, 1, 'ABANDONED', 'OPERATOR', 'plain', 'Job', 'b', NULL, 'never', '{"key":"b","n":5}');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, metadata, last_error, serialized_event) VALUES (6, 22, 1, 1, 0, '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z', NULL, NULL, '2027-01-15T08:00:00.000000Z', '01a2e9b8-6e01-702b-9eb1-9dd5a75aed50', 0, 1, 'DISCARDED', NULL, 'plain', 'Job', NULL, NULL, 'discarded: a test order; last error: never', '{"key":null,"n":6}');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, metadata, last_error, serialized_event) VALUES (7, 15, 1, 0, 0, '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z', NULL, NULL, '2027-01-15T08:00:00.000000Z', NULL, '01a2e9b8-6e01-702b-9eb1-9dd61ac34123', 0, 1, 'RESUBMITTED', NULL, 'plain', 'Job', NULL, NULL, 'never', '{"key":null,"n":7}');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, metadata, last_error, serialized_event) VALUES (8, 2, 1, 1, 0, '2027-01-15T08:00:00.000000Z', NULL, NULL, NULL, NULL, NULL, '00000000-0000-0000-0000-000000000015', 0, 0, 'ABANDONED', 'OPERATOR', 'subscription:parcels-sub', 'Parcel', 'p', '{"eventId":"00000000-0000-0000-0000-000000000015","eventType":"Parcel"}', 'never', '{"n":21,"unknown":[]}');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, metadata, last_error, serialized_event) VALUES (9, 10, 1, 0, 0, '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z', NULL, NULL, NULL, NULL, '01a2e9b8-6e7d-70b3-94e6-206615cd4b95', 1, 0, 'PROCESSING', NULL, 'plain', 'Job', 'running', '{"tenant":"acme"}', NULL, '{"key":"running","n":8}');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, metadata, last_error, serialized_event) VALUES (10, 17, 0, 0, 0, '2027-01-15T08:00:00.000000Z', NULL, NULL, NULL, NULL, NULL, '01a2e9b8-6e7e-7161-b3d8-0bede20525e2', 1, 0, 'PUBLISHED', NULL, 'plain', 'Job', 'nul 0, , ''quotes'', \ and 🦀', '{"tenant":"acme"}', NULL, '{"key":"nul \u0000, \u0010, ''quotes'', \\ and 🦀","n":9}');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, metadata, last_error, serialized_event) VALUES (11, 14, 0, 0, 0, '2027-01-15T08:00:00.000000Z', NULL, NULL, '2027-01-15T09:00:00.000000Z', NULL, NULL, '01a2e9b8-6e7e-7161-b3d8-0bee22eaa72e', 0, 0, 'PUBLISHED', 'TIME', 'plain', 'Job', NULL, '{"tenant":"acme"}', NULL, '{"key":null,"n":10}');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, metadata, last_error, serialized_event) VALUES (12, 15, 0, 0, 0, '2027-01-15T08:00:00.000000Z', NULL, NULL, NULL, NULL, NULL, '01a2e9b8-6e7e-7161-b3d8-0bef64c05083', 1, 0, 'PUBLISHED', NULL, 'topic:parcels', 'Parcel', 'p', '{"tenant":"acme"}', NULL, '{"key":"p","n":22}');
INSERT INTO event_publication_archive (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, metadata, last_error, serialized_event) VALUES (1, 22, 1, 0, 0, '2027-01-15T08:00:00.000000Z', NULL, NULL, NULL, NULL, '2027-01-15T08:00:00.000000Z', '01a2e9b8-6d96-72c4-93f9-b49e4c614ceb', 0, 0, 'COMPLETED', NULL, 'plain', 'Job', NULL, NULL, NULL, '{"key":null,"n":1}');
INSERT INTO modulith_inbox (subscriber, message_key, listener_id, publication_date, completion_date) VALUES ('parcels-sub/Parcel', '00000000-0000-0000-0000-000000000014', 'subscription:parcels-sub', '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z');
INSERT INTO modulith_inbox (subscriber, message_key, listener_id, publication_date, completion_date) VALUES ('subscription:parcels-sub', '5e6cd56a-5119-53f9-81a3-127c9185ff6f', 'subscription:parcels-sub', '2027-01-15T08:00:00.000000Z', '2027-01-15T08:00:00.000000Z');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('daily', '{"event_types":["DayPassed"],"module":"system::sqlite","sources":{"DayPassed":"modulith::time"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '{"day":"2027-01-15"}', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('plain', '{"event_types":["Job"],"module":"system::sqlite","sources":{"Job":"system::sqlite"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 1);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('subscription:parcels-sub', '{"event_types":[],"module":"system::sqlite","sources":{},"topic":"parcels","takes":["Parcel"],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:9-lives', '{"event_types":["Cat"],"module":null,"sources":{"Cat":"system::wiring"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:Bare', '{"event_types":["Bare"],"module":null,"sources":{"Bare":"system::events"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:audit', '{"event_types":["Audited","Secret"],"module":null,"sources":{"Audited":"system::postgres","Secret":"system::wiring"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:by-channel', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:by-jms', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:by-kafka', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:by-keyword', '{"event_types":["ByKeyword"],"module":null,"sources":{"ByKeyword":"system::events"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:by-method', '{"event_types":["ByMethod"],"module":null,"sources":{"ByMethod":"system::events"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:by-path', '{"event_types":["ByPath"],"module":null,"sources":{"ByPath":"system::events"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:by-rabbit', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:by-two', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:customer.renamed', '{"event_types":["customer.renamed"],"module":null,"sources":{"customer.renamed":"system::events"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:elsewhere-1', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:invoices', '{"event_types":["FromFile","InvoicedV1","invoice.issued"],"module":null,"sources":{"Invoiced":"system::contracts"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:invoices-derived', '{"event_types":["Derived"],"module":null,"sources":{"Invoiced":"system::contracts"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:invoices-derived-json', '{"event_types":["DerivedJson"],"module":null,"sources":{"Invoiced":"system::contracts"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:invoices-json', '{"event_types":["Tagged"],"module":null,"sources":{"Invoiced":"system::contracts"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:kit-receipts', '{"event_types":["Receipt"],"module":null,"sources":{"Receipt":"system::mysql"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:misfits', '{"event_types":["AsInvoice"],"module":null,"sources":{"Anything":"system::contracts"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:no-ids', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:on-topic', '{"event_types":["OnTopic"],"module":null,"sources":{"OnTopic":"system::events"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:order-events', '{"event_types":["CompletedV1"],"module":null,"sources":{"Completed":"system::pubsub"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:orders', '{"event_types":["Cancelled","Order","Ordered","Placed"],"module":null,"sources":{"Cancelled":"system::postgres","Order":"system::contracts","Ordered":"system::pubsub","Placed":"system::postgres"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:orm-booked', '{"event_types":["Booked"],"module":null,"sources":{"Booked":"system::postgres"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:parcels', '{"event_types":["Packed","Parcel"],"module":null,"sources":{"Packed":"system::postgres_orm","Parcel":"system::postgres_orm"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 1, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:payments', '{"event_types":["PaymentTaken"],"module":null,"sources":{"PaymentTaken":"system::dashboard::shop::payments"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:sales-{region}-{size()}', '{"event_types":["Sold"],"module":null,"sources":{"Sold":"system::producing"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:shipped', '{"event_types":["Shipped"],"module":null,"sources":{"Shipped":"system::postgres_orm"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:telemetry-relayed', '{"event_types":["Relayed"],"module":null,"sources":{"Relayed":"system::telemetry"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:tenant-booked', '{"event_types":["Booked"],"module":null,"sources":{"Booked":"system::postgres_orm"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:unparsable', '{"event_types":["Event"],"module":null,"sources":{"Event":"system::contracts"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:wired-orders', '{"event_types":["OrderedV1"],"module":null,"sources":{"Ordered":"system::wiring"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-6e4b-749d-8abe-3f1af6963b1d', 0, 0);
INSERT INTO modulith_sample (minute, listener_id, handled, failed, backlog, lag_ms) VALUES (30000000, 'plain', 2, 4, 0, 0);
INSERT INTO modulith_sample (minute, listener_id, handled, failed, backlog, lag_ms) VALUES (30000000, 'subscription:parcels-sub', 1, 1, 0, 0);
INSERT INTO modulith_instance (id, leaving, manifest) VALUES ('00000000-0000-0000-0000-000000000001', 0, '{"name":"dead","delivers":true,"listeners":{"plain":{"event_types":[],"module":null,"sources":{},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":[]},"destination":null}},"events":[]}');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 0, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 1, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 2, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 3, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 4, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 5, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 6, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 7, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 8, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 9, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 10, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 11, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 12, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 13, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 14, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 15, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 16, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 17, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 18, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 19, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 20, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 21, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 22, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 23, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 24, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 25, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 26, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 27, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 28, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 29, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 30, '00000000-0000-0000-0000-000000000001', 0);
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', 31, '00000000-0000-0000-0000-000000000001', 0);
