-- A made-up week for the demo's charts, as if its endpoints had been busy. It adds counts alone.
SELECT setseed(0.42);

WITH moments AS (
    SELECT at, 1 AS minutes FROM generate_series(now() - interval '2 hours', now(), '1 minute') AS at
     UNION ALL
    SELECT at, 20 FROM generate_series(now() - interval '7 days', now() - interval '140 minutes', '20 minutes') AS at
), traffic AS MATERIALIZED (
    SELECT at, id, tenant, usual_ms, trouble,
           ceil(minutes * (4 + place % 4) * (1.5 + sin(extract(epoch FROM at - now()) / 13751 + 2))
                * (0.6 + 0.8 * random()))::integer AS n
      FROM moments,
           (SELECT id, tenant, row_number() OVER (ORDER BY id) AS place FROM hookd.endpoints
             WHERE description IS NOT NULL AND status = 'active') endpoints,
           LATERAL (SELECT 30 + place * 17 AS usual_ms,
                           CASE WHEN place % 3 = 0 AND now() - at BETWEEN '7 hours' AND '9 hours' THEN 0.8
                                ELSE 0.01 END AS trouble) habits
), batches AS MATERIALIZED (
    SELECT at, id, tenant, measure, usual_ms * (1 + trouble) AS usual_ms,
           CASE measure WHEN 'failed' THEN floor(n * trouble + random())
                        WHEN 'uncertain' THEN floor(n * trouble / 6 + random())
                        WHEN 'accepted' THEN round(n * 0.72) ELSE n END::integer AS n
      FROM traffic, unnest('{accepted,routed,delivered,succeeded,failed,uncertain}'::text[]) AS measure
)
INSERT INTO hookd.tallies (at, measure, tenants, endpoint_ids, durations)
SELECT at, measure,
       CASE WHEN measure = 'accepted' THEN array_fill(tenant, ARRAY[n]) END,
       CASE WHEN measure <> 'accepted' THEN array_fill(id, ARRAY[n]) END,
       CASE WHEN measure IN ('succeeded', 'failed', 'uncertain')
            THEN ARRAY(SELECT (usual_ms * (0.5 - ln(1 - random())))::integer FROM generate_series(1, n)) END
  FROM batches WHERE n > 0;
