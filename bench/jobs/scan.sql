-- Reads every customer.
SET 'parallelism.default' = '2';
SET 'pipeline.object-reuse' = 'true';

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
SELECT id, c.info.name, c.info.tier, c.info.country, c.limits.credit_limit, c.limits.updated_at
FROM customers AS c;
