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
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) VALUES ('2', '18', '1', '0', '0', '2027-01-15 08:00:00.000000', NULL, NULL, NULL, NULL, '2027-01-15 08:00:00.000000', '01a2e9b8-59d4-70fc-aaa4-bb1b9aaa5790', '0', '0', 'COMPLETED', NULL, 'plain', 'Job', NULL, '{"key":null,"n":2}', NULL, NULL);
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) VALUES ('3', '28', '1', '1', '0', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000', '2027-01-15 09:00:00.000000', NULL, NULL, '01a2e9b8-59d7-7780-9d02-49f2a7a39ace', '1', '0', 'FAILED', 'TIME', 'plain', 'Job', 'a', '{"key":"a","n":3}', NULL, 'not now');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) VALUES ('4', '28', '0', '0', '0', '2027-01-15 08:00:00.000000', NULL, NULL, NULL, NULL, NULL, '01a2e9b8-59d8-7768-aba3-0ceb693d337f', '1', '0', 'PUBLISHED', 'KEY', 'plain', 'Job', 'a', '{"key":"a","n":4}', NULL, NULL);
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) VALUES ('5', '19', '1', '1', '0', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000', NULL, NULL, NULL, '01a2e9b8-59d8-7768-aba3-0cec32d95ec8', '1', '0', 'ABANDONED', 'OPERATOR', 'plain', 'Job', 'b', '{"key":"b","n":5}', NULL, 'never');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) VALUES ('6', '14', '1', '1', '0', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000', NULL, NULL, '2027-01-15 08:00:00.000000', '01a2e9b8-59d8-7768-aba3-0cedb2423048', '0', '0', 'DISCARDED', NULL, 'plain', 'Job', NULL, '{"key":null,"n":6}', NULL, 'discarded: a test order; last error: never');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) VALUES ('7', '26', '1', '0', '0', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000', NULL, NULL, '2027-01-15 08:00:00.000000', NULL, '01a2e9b8-59d8-7768-aba3-0ceeebe3bb8d', '0', '1', 'RESUBMITTED', NULL, 'plain', 'Job', NULL, '{"key":null,"n":7}', NULL, 'never');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) VALUES ('8', '2', '1', '1', '0', '2027-01-15 08:00:00.000000', NULL, NULL, NULL, NULL, NULL, '00000000-0000-0000-0000-000000000015', '0', '0', 'ABANDONED', 'OPERATOR', 'subscription:parcels-sub', 'Parcel', 'p', '{"n":21,"unknown":[]}', '{"eventId":"00000000-0000-0000-0000-000000000015","eventType":"Parcel"}', 'never');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) VALUES ('9', '10', '1', '0', '0', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000', NULL, NULL, NULL, NULL, '01a2e9b8-5be9-726b-8d44-e5cb83b23061', '1', '0', 'PROCESSING', NULL, 'plain', 'Job', 'running', '{"key":"running","n":8}', '{"tenant":"acme"}', NULL);
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) VALUES ('10', '17', '0', '0', '0', '2027-01-15 08:00:00.000000', NULL, NULL, NULL, NULL, NULL, '01a2e9b8-5be9-726b-8d44-e5cc72794db8', '1', '0', 'PUBLISHED', NULL, 'plain', 'Job', 'nul 0, , \'quotes\', \\ and 🦀', '{"key":"nul \\u0000, \\u0010, \'quotes\', \\\\ and 🦀","n":9}', '{"tenant":"acme"}', NULL);
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) VALUES ('11', '30', '0', '0', '0', '2027-01-15 08:00:00.000000', NULL, NULL, '2027-01-15 09:00:00.000000', NULL, NULL, '01a2e9b8-5be9-726b-8d44-e5cd03efcc8a', '0', '0', 'PUBLISHED', 'TIME', 'plain', 'Job', NULL, '{"key":null,"n":10}', '{"tenant":"acme"}', NULL);
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) VALUES ('12', '15', '0', '0', '0', '2027-01-15 08:00:00.000000', NULL, NULL, NULL, NULL, NULL, '01a2e9b8-5be9-726b-8d44-e5ceb9affa71', '1', '0', 'PUBLISHED', NULL, 'topic:parcels', 'Parcel', 'p', '{"key":"p","n":22}', '{"tenant":"acme"}', NULL);
INSERT INTO event_publication_archive (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error, queue, due, hold, held_key, failure, key_hash, bytes) VALUES ('1', '18', '1', '0', '0', '2027-01-15 08:00:00.000000', NULL, NULL, NULL, NULL, '2027-01-15 08:00:00.000000', '01a2e9b8-57ae-7270-a316-99ad1f0f104c', '0', '0', 'COMPLETED', NULL, 'plain', 'Job', NULL, '{"key":null,"n":1}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '18');
INSERT INTO modulith_inbox (subscriber, message_key, listener_id, publication_date, completion_date) VALUES ('parcels-sub/Parcel', '00000000-0000-0000-0000-000000000014', 'subscription:parcels-sub', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000');
INSERT INTO modulith_inbox (subscriber, message_key, listener_id, publication_date, completion_date) VALUES ('subscription:parcels-sub', '5e6cd56a-5119-53f9-81a3-127c9185ff6f', 'subscription:parcels-sub', '2027-01-15 08:00:00.000000', '2027-01-15 08:00:00.000000');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('daily', '{"event_types":["DayPassed"],"module":"system::mysql","sources":{"DayPassed":"modulith::time"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '{"day":"2027-01-15"}', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('plain', '{"event_types":["Job"],"module":"system::mysql","sources":{"Job":"system::mysql"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '1');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('subscription:parcels-sub', '{"event_types":[],"module":"system::mysql","sources":{},"topic":"parcels","takes":["Parcel"],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:9-lives', '{"event_types":["Cat"],"module":null,"sources":{"Cat":"system::wiring"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:Bare', '{"event_types":["Bare"],"module":null,"sources":{"Bare":"system::events"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:audit', '{"event_types":["Audited","Secret"],"module":null,"sources":{"Audited":"system::postgres","Secret":"system::wiring"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:by-channel', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:by-jms', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:by-kafka', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:by-keyword', '{"event_types":["ByKeyword"],"module":null,"sources":{"ByKeyword":"system::events"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:by-method', '{"event_types":["ByMethod"],"module":null,"sources":{"ByMethod":"system::events"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:by-path', '{"event_types":["ByPath"],"module":null,"sources":{"ByPath":"system::events"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:by-rabbit', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:by-two', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:customer.renamed', '{"event_types":["customer.renamed"],"module":null,"sources":{"customer.renamed":"system::events"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:elsewhere-1', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:invoices', '{"event_types":["FromFile","InvoicedV1","invoice.issued"],"module":null,"sources":{"Invoiced":"system::contracts"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:invoices-derived', '{"event_types":["Derived"],"module":null,"sources":{"Invoiced":"system::contracts"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:invoices-derived-json', '{"event_types":["DerivedJson"],"module":null,"sources":{"Invoiced":"system::contracts"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:invoices-json', '{"event_types":["Tagged"],"module":null,"sources":{"Invoiced":"system::contracts"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:kit-receipts', '{"event_types":["Receipt"],"module":null,"sources":{"Receipt":"system::mysql"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:misfits', '{"event_types":["AsInvoice"],"module":null,"sources":{"Anything":"system::contracts"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:no-ids', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:on-topic', '{"event_types":["OnTopic"],"module":null,"sources":{"OnTopic":"system::events"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:order-events', '{"event_types":["CompletedV1"],"module":null,"sources":{"Completed":"system::pubsub"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:orders', '{"event_types":["Cancelled","Order","Ordered","Placed"],"module":null,"sources":{"Cancelled":"system::postgres","Order":"system::contracts","Ordered":"system::pubsub","Placed":"system::postgres"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:orm-booked', '{"event_types":["Booked"],"module":null,"sources":{"Booked":"system::postgres"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:parcels', '{"event_types":["Packed","Parcel"],"module":null,"sources":{"Packed":"system::postgres_orm","Parcel":"system::postgres_orm"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '1', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:payments', '{"event_types":["PaymentTaken"],"module":null,"sources":{"PaymentTaken":"system::dashboard::shop::payments"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:sales-{region}-{size()}', '{"event_types":["Sold"],"module":null,"sources":{"Sold":"system::producing"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:shipped', '{"event_types":["Shipped"],"module":null,"sources":{"Shipped":"system::postgres_orm"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:telemetry-relayed', '{"event_types":["Relayed"],"module":null,"sources":{"Relayed":"system::telemetry"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:tenant-booked', '{"event_types":["Booked"],"module":null,"sources":{"Booked":"system::postgres_orm"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:unparsable', '{"event_types":["Event"],"module":null,"sources":{"Event":"system::contracts"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) VALUES ('topic:wired-orders', '{"event_types":["OrderedV1"],"module":null,"sources":{"Ordered":"system::wiring"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-5b9f-7616-b0de-089563456ee3', '0', '0');
INSERT INTO modulith_sample (minute, listener_id, handled, failed, backlog, lag_ms) VALUES ('30000000', 'plain', '2', '4', '5', '0');
INSERT INTO modulith_sample (minute, listener_id, handled, failed, backlog, lag_ms) VALUES ('30000000', 'subscription:parcels-sub', '1', '1', '0', '0');
INSERT INTO modulith_instance (id, lease_end, leaving, manifest) VALUES ('00000000-0000-0000-0000-000000000001', '2027-01-06 06:38:23.233767', '0', '{"name":"dead","delivers":true,"listeners":{"plain":{"event_types":[],"module":null,"sources":{},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":[]},"destination":null}},"events":[]}');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '0', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '1', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '2', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '3', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '4', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '5', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '6', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '7', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '8', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '9', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '10', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '11', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '12', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '13', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '14', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '15', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '16', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '17', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '18', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '19', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '20', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '21', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '22', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '23', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '24', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '25', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '26', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '27', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '28', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '29', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '30', '00000000-0000-0000-0000-000000000001', '0');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) VALUES ('plain', '31', '00000000-0000-0000-0000-000000000001', '0');
