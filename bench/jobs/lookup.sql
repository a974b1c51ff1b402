-- Joins each order to its customer, without a cache.
SET 'parallelism.default' = '8';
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
  'zookeeper.quorum' = '${ZOOKEEPER}'
);

CREATE TABLE nowhere (
  id STRING,
  name STRING,
  tier STRING,
  country STRING,
  credit_limit DECIMAL(12,2),
  updated_at TIMESTAMP(3)
) WITH (
  'connector' = 'blackhole'
);

INSERT INTO nowhere
SELECT order_id, c.info.name, c.info.tier, c.info.country, c.limits.credit_limit, c.limits.updated_at
FROM orders
LEFT JOIN customers FOR SYSTEM_TIME AS OF orders.proc_time AS c ON customer_id = c.id;
