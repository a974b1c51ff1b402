-- Keys, nested rows and Flink's spellings in JSON.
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

CREATE TABLE results (id STRING, j INT, s STRING, d DECIMAL(14,3), x DOUBLE, ts TIMESTAMP(3), sent TIMESTAMP_LTZ(3), dt DATE,
  r ROW<a BIGINT, b STRING>) WITH (
  'connector' = 'kafka',
  'topic' = '${OUTPUT}',
  'properties.bootstrap.servers' = '${KAFKA}',
  'key.format' = 'json',
  'key.fields' = 's;j;id',
  'value.fields-include' = 'EXCEPT_KEY',
  'value.format' = 'json'
);

INSERT INTO results SELECT id, j, s, d * 1.5, x, ts, sent, dt, r FROM mixed;
