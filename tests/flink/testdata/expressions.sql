-- Every kind of expression, over rows full of nulls. A cast to STRING shows a decimal's scale.
SET 'table.local-time-zone' = 'UTC';

CREATE TABLE mixed (
  id STRING, customer_id STRING, s STRING, digits STRING, i INT, j INT, b BIGINT, y TINYINT,
  d DECIMAL(12,2), e DECIMAL(8,4), w DECIMAL(38,10), f FLOAT, x DOUBLE, o BOOLEAN,
  ts TIMESTAMP(3), t0 TIMESTAMP(0), dt DATE, r ROW<a INT, `b.c` STRING>,
  doubled AS d * 2,
  place BIGINT METADATA FROM 'offset' VIRTUAL,
  sent TIMESTAMP_LTZ(3) METADATA FROM 'timestamp' VIRTUAL,
  pt AS PROCTIME()
) WITH (
  'connector' = 'kafka',
  'topic' = 'mixed',
  'properties.bootstrap.servers' = '${KAFKA}',
  'properties.group.id' = '${GROUP}',
  'scan.bounded.mode' = 'latest-offset',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'json'
);

CREATE TABLE results (
  id STRING,
  a ROW<q1 STRING, q2 STRING, q3 STRING, q4 STRING, q5 STRING, q6 STRING, q7 STRING, q8 STRING, q9 STRING, q10 STRING, q11 STRING,
    q12 STRING, q13 STRING, q14 STRING, q15 STRING, q16 STRING, q17 INT, q18 INT, q19 INT, q20 BIGINT, q21 BIGINT, q22 DOUBLE,
    q23 DOUBLE, q24 FLOAT, q25 FLOAT, q26 DOUBLE>,
  c ROW<q1 DECIMAL(14,4), q2 DECIMAL(8,1), q3 DECIMAL(12,2), q4 DOUBLE, q5 DOUBLE, q6 DECIMAL(20,3), q7 VARCHAR(3),
    q8 TIMESTAMP(0), q9 TIMESTAMP(0), q10 DATE, q11 TIMESTAMP(3), q12 BIGINT, q13 INT, q14 BIGINT, q15 FLOAT, q16 DOUBLE,
    q17 FLOAT, q18 DECIMAL(20,9), q19 INT, q20 DECIMAL(9,1), q21 DOUBLE, q22 INT, q23 BOOLEAN, q24 CHAR(5), q25 STRING,
    q26 STRING, q27 STRING, q28 STRING, q29 STRING, q30 STRING, q31 DATE, q32 TIMESTAMP_LTZ(3),
    q33 DATE, q34 TIMESTAMP_LTZ(0), q35 TIMESTAMP_LTZ(1), q36 TIMESTAMP(1), q37 TIMESTAMP(1)>,
  l ROW<q1 BOOLEAN, q2 BOOLEAN, q3 BOOLEAN, q4 BOOLEAN, q5 BOOLEAN, q6 BOOLEAN, q7 BOOLEAN, q8 BOOLEAN, q9 BOOLEAN, q10 BOOLEAN,
    q11 BOOLEAN, q12 BOOLEAN, q13 BOOLEAN, q14 BOOLEAN, q15 BOOLEAN, q16 BOOLEAN, q17 BOOLEAN, q18 BOOLEAN, q19 BOOLEAN,
    q20 BOOLEAN, q21 BOOLEAN, q22 STRING, q23 STRING, q24 INT, q25 STRING, q26 STRING, q27 STRING, q28 STRING, q29 TIMESTAMP(3)>,
  t ROW<q1 STRING, q2 STRING, q3 STRING, q4 STRING, q5 STRING, q6 STRING, q7 STRING, q8 STRING, q9 STRING, q10 STRING, q11 INT>
) WITH ('connector' = 'hbase-2.2', 'table-name' = 'results', 'zookeeper.quorum' = '${ZOOKEEPER}', 'null-string-literal' = 'n/a');

INSERT INTO results SELECT CONCAT(SUBSTRING(MD5(id), 1, 2), ':', id),
  -- arithmetic
  ROW(CAST(d + e AS STRING), CAST(d - i AS STRING), CAST(d * e AS STRING), CAST(d * 0.05 AS STRING),
    CAST(d / NULLIF(e, 0) AS STRING), CAST(i / NULLIF(d, 0) AS STRING), CAST(d / 3 AS STRING), CAST(w * e AS STRING),
    CAST(w / NULLIF(d, 0) AS STRING), CAST(w + w AS STRING), CAST(w - d AS STRING), CAST(b * d AS STRING),
    CAST(MOD(e, NULLIF(d, 0)) AS STRING), CAST(-d AS STRING), CAST(doubled AS STRING), CAST((d + e) * i / 7.5 AS STRING), i + j,
    i / NULLIF(j, 0), i % NULLIF(j, 0), b - y * i, -i, x * d, (x * x + 1) / j, f * f, f + i, x + 1e2),
  -- casts, implicit and explicit
  ROW(d, e, i, d, f, x, s, ts, t0, ts, sent, place, CAST(d AS INT), CAST(x AS BIGINT), CAST(x AS FLOAT), CAST(w AS DOUBLE),
    CAST(d AS FLOAT), CAST(f AS DECIMAL(20,9)), CAST(digits AS INT), CAST(digits AS DECIMAL(9,1)), CAST(digits AS DOUBLE),
    CAST(o AS INT), CAST(j AS BOOLEAN), CAST(y AS CHAR(5)), CAST(o AS STRING), CAST(ts AS STRING), CAST(t0 AS STRING),
    CAST(dt AS STRING), CAST(CAST(dt AS TIMESTAMP(3)) AS STRING), CAST(CAST(ts AS TIMESTAMP(1)) AS STRING),
    CAST(CAST(ts AS STRING) AS DATE), CAST(ts AS TIMESTAMP_LTZ(3)), CAST(CAST(ts AS TIMESTAMP_LTZ(3)) AS DATE),
    CAST(ts AS TIMESTAMP_LTZ(0)), CAST(CAST(ts AS TIMESTAMP_LTZ(3)) AS TIMESTAMP_LTZ(1)),
    CAST(CAST(ts AS TIMESTAMP_LTZ(3)) AS TIMESTAMP(1)), CAST(CAST(ts AS STRING) AS TIMESTAMP(1))),
  -- logic
  ROW(d > e, d = i, w <= b, x < d, f > 0.1, f >= x, s < 'm', s <> digits, ts > t0, dt >= DATE '2020-06-01',
    ts < '2020-06-01 00:00:00', o AND i > 0, o OR i > 0, NOT o, o IS NOT FALSE, s IS NULL, r IS NULL, i IS DISTINCT FROM j,
    j IN (0, 1, i), j NOT IN (2, 3), d BETWEEN -10 AND e, CAST(CASE WHEN d > 0 THEN d WHEN o THEN e ELSE 0 END AS STRING),
    CASE j WHEN 0 THEN 'zero' WHEN 1 THEN 'one' END, CASE WHEN j <> 0 THEN i / j ELSE -1 END,
    CAST(COALESCE(d, e, i, 0) AS STRING), COALESCE(s, digits, 'none'), CAST(IFNULL(d, 0.12345) AS STRING),
    CAST(IF(o, d, i) AS STRING), COALESCE(ts, t0)),
  -- text
  ROW(s, CONCAT(s, '|', digits), s || r.`b.c`, CONCAT_WS('-', s, digits, id), SUBSTRING(s, j), SUBSTRING(s FROM j FOR r.a),
    SUBSTRING(MD5(s), 1, 4), UPPER(s), LOWER(s), TRIM(s), CHAR_LENGTH(s))
FROM mixed
WHERE i <> 0 OR d > 0 OR s IS NULL;
