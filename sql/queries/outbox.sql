-- name: claim
-- An address gets its mails in the order written.
UPDATE hookd.outbox SET due_at = now() + @lease::interval, tries = tries + 1
 WHERE id = (SELECT id FROM hookd.outbox o
              WHERE due_at <= now()
                AND NOT EXISTS (SELECT FROM hookd.outbox WHERE recipient = o.recipient AND id < o.id)
              ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING id, written_at < now() - @lifetime::interval AS last_try, message_id, written_at, recipient,
          subject, body;

-- name: remove
DELETE FROM hookd.outbox WHERE id = @id::bigint;

-- name: put_off
UPDATE hookd.outbox
   SET due_at = now() + hookd.jitter(least(interval '1 second' * 2 ^ least(tries - 1, 10), '10 minutes'))
 WHERE id = @id::bigint;
