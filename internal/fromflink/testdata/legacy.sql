SET execution.checkpointing.interval=10 s;

CREATE TABLE clicks (user_id VARCHAR, page VARCHAR, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND) WITH (
  'connector.type' = 'kafka',
  'connector.version' = 'universal',
  'connector.topic' = 'clicks',
  'connector.startup-mode' = 'latest-offset',
  'connector.properties.0.key' = 'zookeeper.connect',
  'connector.properties.0.value' = 'zk:2181',
  'connector.properties.1.key' = 'bootstrap.servers',
  'connector.properties.1.value' = 'k1:9092, k2:9092',
  'update-mode' = 'append',
  'format.type' = 'json',
  'format.derive-schema' = 'true'
);

CREATE TABLE last_page (rowkey VARCHAR, cf ROW<page VARCHAR>) WITH (
  'connector.type' = 'hbase',
  'connector.version' = '1.4.3',
  'connector.table-name' = 'last_page',
  'connector.zookeeper.quorum' = 'zk:2181',
  'connector.zookeeper.znode.parent' = '/hbase',
  'connector.write.buffer-flush.max-size' = '10mb',
  'connector.write.buffer-flush.max-rows' = '1000',
  'connector.write.buffer-flush.interval' = '2s'
);

INSERT INTO last_page SELECT user_id, ROW(page) FROM clicks;
