-- Stores each customer's latest order.
SET 'parallelism.default' = '2';
SET 'pipeline.object-reuse' = 'true';

CREATE TABLE orders (
  order_id STRING,
  customer_id STRING,
  amount DECIMAL(12,2),
  quantity INT,
  status STRING,
  order_ts TIMESTAMP(3)
) WITH (
  'connector' = 'kafka',
  'topic' = '${TOPIC}',
  'properties.bootstrap.servers' = '${KAFKA}',
  'properties.group.id' = '${GROUP}',
  'scan.startup.mode' = 'earliest-offset',
  'scan.bounded.mode' = 'latest-offset',
  'format' = 'json'
);

CREATE TABLE stored (
  id STRING,
  o ROW<customer_id STRING, amount DECIMAL(12,2), quantity INT, status STRING, order_ts TIMESTAMP(3)>
) WITH (
  'connector' = 'hbase-2.2',
  'table-name' = 'crm:orders',
  'zookeeper.quorum' = '${ZOOKEEPER}',
  'sink.buffer-flush.max-rows' = '5000',
  'sink.buffer-flush.max-size' = '16mb'
);

INSERT INTO stored
SELECT customer_id, ROW(customer_id, amount, quantity, status, order_ts)
FROM orders;
