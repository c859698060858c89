-- The clients' transactions in this database that have a number or a snapshot. Every role may see
-- these columns of every session.
SELECT virtualxid FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'virtualxid' AND granted AND pid <> pg_backend_pid()
    AND datname = current_database() AND usesysid IS NOT NULL
    AND (backend_xid IS NOT NULL OR backend_xmin IS NOT NULL)
