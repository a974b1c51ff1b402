-- Mirrors of a Debezium topic and of an upsert topic. Flink gets one flush, since across two its deletes revive old versions.
CREATE TABLE events (id INT, name STRING, price DECIMAL(10,2), PRIMARY KEY (id) NOT ENFORCED) WITH (
  'connector' = 'kafka',
  'topic' = 'debezium',
  'properties.bootstrap.servers' = '${KAFKA}',
  'properties.group.id' = '${GROUP}',
  'scan.bounded.mode' = 'latest-offset',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'debezium-json'
);
CREATE TABLE upserts (id INT, name STRING, price DECIMAL(10,2), PRIMARY KEY (id) NOT ENFORCED) WITH (
  'connector' = 'upsert-kafka',
  'topic' = 'upserts',
  'properties.bootstrap.servers' = '${KAFKA}',
  'properties.group.id' = '${GROUP}',
  'scan.bounded.mode' = 'latest-offset',
  'key.format' = 'json',
  'value.format' = 'json',
  'value.fields-include' = 'EXCEPT_KEY'
);
CREATE TABLE results (id STRING, a ROW<name STRING, gross DECIMAL(12,2)>, PRIMARY KEY (id) NOT ENFORCED) WITH (
  'connector' = 'hbase-2.2', 'table-name' = 'results', 'zookeeper.quorum' = '${ZOOKEEPER}',
  'sink.buffer-flush.max-rows' = '100000', 'sink.buffer-flush.interval' = '1 h'
);

INSERT INTO results SELECT 'd' || CAST(id AS STRING), ROW(name, price * 1.19) FROM events WHERE id <> 3;
INSERT INTO results SELECT 'u' || CAST(id AS STRING), ROW(name, price) FROM upserts;
