CREATE TABLE products (id INT, name STRING, price DECIMAL(10,2), updated BIGINT, PRIMARY KEY (id) NOT ENFORCED) WITH (
  'connector' = 'kafka', 'topic' = 'shop.products', 'properties.bootstrap.servers' = 'kafka:9092', 'properties.group.id' = 'mirror',
  'format' = 'debezium-json', 'debezium-json.schema-include' = 'true');
CREATE TABLE mirror (id STRING, p ROW<name STRING, price DECIMAL(10,2), updated BIGINT>, PRIMARY KEY (id) NOT ENFORCED) WITH (
  'connector' = 'hbase-2.2', 'table-name' = 'products');
CREATE TABLE prices (id INT PRIMARY KEY NOT ENFORCED, price DECIMAL(10,2)) WITH (
  'connector' = 'upsert-kafka', 'topic' = 'prices', 'properties.bootstrap.servers' = 'kafka:9092',
  'key.format' = 'json', 'value.format' = 'json', 'value.fields-include' = 'EXCEPT_KEY');

BEGIN STATEMENT SET;
INSERT INTO mirror SELECT CAST(id AS STRING), ROW(name, price, updated) FROM products WHERE id > 0;
INSERT INTO prices SELECT id, price FROM products;
END;
