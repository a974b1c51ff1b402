CREATE TABLE customers (id STRING, info ROW<name STRING, tier STRING>, limits ROW<credit DECIMAL(12,2)>) WITH (
  'connector' = 'cloudhbase', 'table-name' = 'customers', 'zookeeper.quorum' = 'zk');

WITH gold AS (SELECT * FROM customers WHERE info.tier IN ('gold', 'platinum'))
SELECT id, UPPER(info.name) AS name FROM gold;
