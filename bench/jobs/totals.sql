-- Keeps each customer's order count, revenue and latest order time.
SET 'parallelism.default' = '2';
SET 'pipeline.object-reuse' = 'true';
SET 'table.exec.mini-batch.enabled' = 'true';
SET 'table.exec.mini-batch.allow-latency' = '1 s';
SET 'table.exec.mini-batch.size' = '100000';
SET 'table.optimizer.agg-phase-strategy' = 'ONE_PHASE';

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

CREATE TABLE customer_stats (
  id STRING,
  s ROW<orders BIGINT, revenue DECIMAL(14,2), last_order TIMESTAMP(3)>,
  PRIMARY KEY (id) NOT ENFORCED
) WITH (
  'connector' = 'hbase-2.2',
  'table-name' = 'crm:customer_stats',
  'zookeeper.quorum' = '${ZOOKEEPER}',
  'sink.buffer-flush.max-rows' = '5000',
  'sink.buffer-flush.max-size' = '16mb'
);

INSERT INTO customer_stats
SELECT customer_id, ROW(COUNT(*), CAST(SUM(amount) AS DECIMAL(14,2)), MAX(order_ts))
FROM orders
GROUP BY customer_id;
