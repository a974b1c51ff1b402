-- A Flink job to try `connect from-flink` on. It does what enrich_orders.yaml does.
CREATE TABLE orders (
  order_id STRING, customer_id STRING, amount DECIMAL(12,2), quantity INT, status STRING, order_ts TIMESTAMP(3), arrived AS PROCTIME()
) WITH (
  'connector' = 'kafka', 'topic' = 'orders', 'format' = 'json', 'scan.startup.mode' = 'earliest-offset',
  'properties.bootstrap.servers' = 'localhost:9092', 'properties.group.id' = 'from_flink'
);

CREATE TABLE customers (id STRING, info ROW<tier STRING>, limits ROW<credit_limit DECIMAL(12,2)>) WITH (
  'connector' = 'hbase-2.2', 'table-name' = 'crm:customers', 'zookeeper.quorum' = 'localhost:2181',
  'lookup.cache' = 'PARTIAL', 'lookup.partial-cache.max-rows' = '500000', 'lookup.partial-cache.expire-after-write' = '10 min'
);

CREATE TABLE stored_orders (
  id STRING,
  o ROW<customer_id STRING, amount DECIMAL(12,2), quantity INT, status STRING, order_ts TIMESTAMP(3), tier STRING, credit_limit DECIMAL(12,2)>
) WITH ('connector' = 'hbase-2.2', 'table-name' = 'crm:orders', 'zookeeper.quorum' = 'localhost:2181');

INSERT INTO stored_orders
SELECT order_id, ROW(customer_id, amount, quantity, status, order_ts, tier, credit_limit)
FROM (
  SELECT orders.*, c.info.tier, c.limits.credit_limit
  FROM orders LEFT JOIN customers FOR SYSTEM_TIME AS OF orders.arrived AS c ON customer_id = c.id
);
