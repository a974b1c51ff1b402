-- Joins where finding the row matters, totals of expressions, and a scan, all in one job.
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

CREATE TABLE customers (id STRING, info ROW<name STRING, tier STRING>, limits ROW<credit_limit DECIMAL(12,2)>)
WITH ('connector' = 'hbase-2.2', 'table-name' = 'crm:customers', 'zookeeper.quorum' = '${ZOOKEEPER}');
CREATE TABLE results (id STRING, a ROW<found STRING, tier STRING>, c ROW<over_limit BOOLEAN, place BIGINT>)
WITH ('connector' = 'hbase-2.2', 'table-name' = 'results', 'zookeeper.quorum' = '${ZOOKEEPER}', 'sink.ignore-null-value' = 'true');
CREATE TABLE totals (id STRING, l ROW<n BIGINT, with_s BIGINT, positive BIGINT, total DECIMAL(30,6), ints BIGINT, low DECIMAL(9,1), first_s STRING,
  last_day DATE, j INT>, PRIMARY KEY (id) NOT ENFORCED)
WITH ('connector' = 'hbase-2.2', 'table-name' = 'results', 'zookeeper.quorum' = '${ZOOKEEPER}');
CREATE TABLE copied (id STRING, t ROW<name STRING, tier STRING>)
WITH ('connector' = 'hbase-2.2', 'table-name' = 'results', 'zookeeper.quorum' = '${ZOOKEEPER}');

-- The launcher splits a script at each semicolon that ends a line, so those inside the set have a comment after them.
EXECUTE STATEMENT SET BEGIN
INSERT INTO results SELECT 'left-' || m.id, ROW(c.id, c.info.tier), ROW(d > c.limits.credit_limit, place)
FROM mixed AS m LEFT JOIN customers FOR SYSTEM_TIME AS OF pt AS c ON customer_id = c.id AND c.info.tier <> 'gold'; --
INSERT INTO results SELECT 'inner-' || m.id, ROW(c.id, c.info.tier), ROW(o, place)
FROM mixed AS m JOIN customers FOR SYSTEM_TIME AS OF pt AS c ON c.id = LOWER(customer_id) WHERE i > 0; --
INSERT INTO totals SELECT CONCAT('total-', CAST(j AS STRING), '-', CAST(o AS STRING)),
  ROW(COUNT(*), COUNT(s), COUNT(*) FILTER (WHERE d > 0), SUM(d * e), SUM(i), MIN(e), MIN(s), MAX(dt), j)
FROM mixed WHERE j IS NOT NULL AND o IS NOT NULL GROUP BY j, o; --
INSERT INTO copied SELECT id, info FROM customers; END;
