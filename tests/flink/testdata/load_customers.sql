CREATE TABLE updates (
  customer_id STRING, name STRING, tier STRING, country STRING, credit_limit DECIMAL(12,2), updated_at TIMESTAMP(3)
) WITH (
  'connector' = 'kafka',
  'topic' = 'customers',
  'properties.bootstrap.servers' = '${KAFKA}',
  'scan.startup.mode' = 'earliest-offset',
  'scan.bounded.mode' = 'latest-offset',
  'format' = 'json'
);

CREATE TABLE customers (
  id STRING, info ROW<name STRING, tier STRING, country STRING>, limits ROW<credit_limit DECIMAL(12,2), updated_at TIMESTAMP(3)>
) WITH ('connector' = 'hbase-2.2', 'table-name' = 'crm:customers', 'zookeeper.quorum' = '${ZOOKEEPER}');

INSERT INTO customers SELECT customer_id, ROW(name, tier, country), ROW(credit_limit, updated_at) FROM updates;
