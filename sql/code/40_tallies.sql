-- Counting what happens to deliveries. A statement that does something countable appends a tally in
-- its own transaction, which locks nothing. A job then folds the tallies into roll-ups.
-- A tally counts its measure once for each of its `endpoint_ids`, and an accepted event for each of its `tenants`.

-- Only hookd.store() and hookd.reopen() add to the queue, and they count what they add. Triggers count
-- the other changes of a level, so that no writer can forget to. This one is for what is rare: it counts
-- the row once under each measure that the trigger names.
CREATE OR REPLACE FUNCTION hookd.tally_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO hookd.tallies (measure, endpoint_ids)
    SELECT unnest(TG_ARGV), ARRAY[coalesce(NEW.endpoint_id, OLD.endpoint_id)];
    RETURN NULL;
END $$;

CREATE TRIGGER tally_dead_added AFTER INSERT ON hookd.closed_deliveries_kept FOR EACH ROW
    WHEN (NEW.status = 'dead') EXECUTE FUNCTION hookd.tally_row('dead_added');
CREATE TRIGGER tally_dead_removed AFTER DELETE ON hookd.closed_deliveries_kept FOR EACH ROW
    WHEN (OLD.status = 'dead') EXECUTE FUNCTION hookd.tally_row('dead_removed');
CREATE TRIGGER tally_dead_changed AFTER UPDATE OF status ON hookd.closed_deliveries_kept FOR EACH ROW
    WHEN (OLD.status = 'dead' AND NEW.status <> 'dead') EXECUTE FUNCTION hookd.tally_row('dead_removed');
CREATE TRIGGER tally_late_success AFTER UPDATE OF status ON hookd.closed_deliveries FOR EACH ROW
    WHEN (OLD.status <> 'delivered' AND NEW.status = 'delivered')
    EXECUTE FUNCTION hookd.tally_row('reopened', 'delivered');

-- Only a success removes a row that is still claimed.
CREATE OR REPLACE FUNCTION hookd.tally_closed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO hookd.tallies (measure, endpoint_ids)
    SELECT CASE WHEN claim_token IS NULL THEN hookd.status_after(stop_reason) ELSE 'delivered' END,
           array_agg(endpoint_id)
      FROM removed GROUP BY 1
     UNION ALL
    SELECT 'resolved', array_agg(endpoint_id) FROM removed WHERE unresolved HAVING count(*) > 0;
    RETURN NULL;
END $$;

CREATE TRIGGER tally_closed AFTER DELETE ON hookd.queue REFERENCING OLD TABLE AS removed
    FOR EACH STATEMENT EXECUTE FUNCTION hookd.tally_closed();
CREATE TRIGGER tally_unresolved AFTER UPDATE OF unresolved ON hookd.queue FOR EACH ROW
    WHEN (NEW.unresolved AND NOT OLD.unresolved) EXECUTE FUNCTION hookd.tally_row('unresolved');
CREATE TRIGGER tally_resolved AFTER UPDATE OF unresolved ON hookd.queue FOR EACH ROW
    WHEN (OLD.unresolved AND NOT NEW.unresolved) EXECUTE FUNCTION hookd.tally_row('resolved');
