CREATE TABLE readings (sensor STRING, region STRING, level INT, proc AS PROCTIME()) WITH (
  'connector' = 'kafka', 'topic-pattern' = 'readings-.*', 'properties.bootstrap.servers' = 'kafka:9092', 'format' = 'json',
  'scan.startup.mode' = 'timestamp', 'scan.startup.timestamp-millis' = '1700000000500');
CREATE TABLE sensors (id STRING, s ROW<owner STRING, model STRING>) WITH (
  'connector' = 'hbase-1.4', 'table-name' = 'sensors', 'zookeeper.quorum' = 'zk',
  'lookup.cache.max-rows' = '5000', 'lookup.cache.ttl' = '90s');
CREATE TABLE latest (id STRING, r ROW<level BIGINT, owner STRING>) WITH (
  'connector' = 'hbase-2.2', 'table-name' = 'latest', 'zookeeper.quorum' = 'zk');
CREATE TABLE stats (id STRING, t ROW<region STRING, n BIGINT, high BIGINT, total BIGINT, low INT>) WITH (
  'connector' = 'hbase-2.2', 'table-name' = 'stats', 'zookeeper.quorum' = 'zk');

CREATE TEMPORARY VIEW totals AS
SELECT region, sensor, COUNT(1) n, COUNT(*) FILTER (WHERE level > 100) high, SUM(level) total, MIN(level) low
FROM readings GROUP BY region, sensor;

EXECUTE STATEMENT SET BEGIN
  INSERT INTO latest
  SELECT sensor, ROW(level, owner) FROM readings LEFT JOIN sensors FOR SYSTEM_TIME AS OF proc ON sensor = id AND model <> 'test';
  INSERT INTO stats SELECT region || '|' || sensor, ROW(region, n, high, total, low) FROM totals;
  INSERT INTO sensors /*+ OPTIONS('table-name' = 'sensors_copy') */ SELECT * FROM sensors;
END;
