SET 'table.local-time-zone' = 'UTC';
SET 'security.kerberos.login.principal' = 'etl@EXAMPLE.COM';
SET 'security.kerberos.login.keytab' = '/etc/etl.keytab';

CREATE TABLE orders (
  order_id STRING,
  buyer ROW<id BIGINT, tags ARRAY<STRING>>,
  amount DECIMAL(12,2),
  sent TIMESTAMP(3) METADATA FROM 'timestamp' VIRTUAL,
  headers MAP<STRING, BYTES> METADATA VIRTUAL,
  gross AS amount * 1.2,
  pt AS PROCTIME()
) WITH (
  'connector' = 'kafka',
  'topic' = 'orders;returns',
  'properties.bootstrap.servers' = 'kafka:9093',
  'properties.group.id' = 'enrich',
  'properties.auto.offset.reset' = 'earliest',
  'properties.isolation.level' = 'read_committed',
  'properties.max.poll.records' = '100',
  'properties.security.protocol' = 'SASL_SSL',
  'properties.sasl.mechanism' = 'SCRAM-SHA-512',
  'properties.sasl.jaas.config' = 'org.apache.kafka.common.security.scram.ScramLoginModule required username="etl" password="hunter2";',
  'properties.ssl.truststore.location' = '/etc/trust.jks',
  'properties.ssl.truststore.password' = 'hunter2',
  'value.format' = 'json',
  'value.json.ignore-parse-errors' = 'true'
);

CREATE TABLE customers (
  id BIGINT,
  info ROW<name STRING, tier STRING>,
  limits ROW<credit DECIMAL(12,2), active BOOLEAN>,
  audit ROW<changed TIMESTAMP(3)>
) WITH (
  'connector' = 'hbase-2.2',
  'table-name' = 'customers',
  'zookeeper.quorum' = 'zk',
  'lookup.async' = 'true',
  'lookup.cache' = 'PARTIAL',
  'lookup.partial-cache.max-rows' = '1000',
  'lookup.partial-cache.expire-after-access' = '2 hours',
  'lookup.partial-cache.caching-missing-key' = 'false'
);

CREATE TABLE enriched (
  order_id STRING,
  tier STRING,
  gross DECIMAL(14,2),
  over_limit BOOLEAN,
  sent TIMESTAMP(3)
) WITH (
  'connector' = 'kafka',
  'topic' = 'enriched',
  'properties.bootstrap.servers' = 'plain:9092',
  'key.format' = 'json',
  'key.fields' = 'order_id',
  'value.format' = 'json'
);

INSERT INTO enriched
SELECT o.order_id, c.info.tier, o.gross, o.amount > c.limits.credit, o.sent
FROM orders AS o
JOIN customers FOR SYSTEM_TIME AS OF o.pt AS c ON c.id = o.buyer.id AND c.limits.active
WHERE o.amount <> 0;
