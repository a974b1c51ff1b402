-- Stores each order with its customer's tier and credit limit.
SET 'parallelism.default' = '4';
SET 'pipeline.object-reuse' = 'true';

CREATE TABLE orders (
  order_id STRING,
  customer_id STRING,
  amount DECIMAL(12,2),
  quantity INT,
  status STRING,
  order_ts TIMESTAMP(3),
  proc_time AS PROCTIME()
) WITH (
  'connector' = 'kafka',
  'topic' = '${TOPIC}',
  'properties.bootstrap.servers' = '${KAFKA}',
  'properties.group.id' = '${GROUP}',
  'scan.startup.mode' = 'earliest-offset',
  'scan.bounded.mode' = 'latest-offset',
  'format' = 'json'
);

CREATE TABLE customers (
  id STRING,
  info ROW<name STRING, tier STRING, country STRING>,
  limits ROW<credit_limit DECIMAL(12,2), updated_at TIMESTAMP(3)>
) WITH (
  'connector' = 'hbase-2.2',
  'table-name' = 'crm:customers',
  'zookeeper.quorum' = '${ZOOKEEPER}',
  'lookup.cache' = 'PARTIAL',
  'lookup.partial-cache.max-rows' = '500000',
  'lookup.partial-cache.expire-after-write' = '10 min'
);

CREATE TABLE stored (
  id STRING,
  o ROW<customer_id STRING, amount DECIMAL(12,2), quantity INT, status STRING, order_ts TIMESTAMP(3),
    tier STRING, credit_limit DECIMAL(12,2)>
) WITH (
  'connector' = 'hbase-2.2',
  'table-name' = 'crm:orders',
  'zookeeper.quorum' = '${ZOOKEEPER}',
  'sink.buffer-flush.max-rows' = '5000',
  'sink.buffer-flush.max-size' = '16mb'
);

INSERT INTO stored
SELECT order_id, ROW(customer_id, amount, quantity, status, order_ts, tier, credit_limit)
FROM (
  SELECT order_id, customer_id, amount, quantity, status, order_ts, c.info.tier, c.limits.credit_limit
  FROM orders
  LEFT JOIN customers FOR SYSTEM_TIME AS OF orders.proc_time AS c ON customer_id = c.id
);
