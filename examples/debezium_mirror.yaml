# Mirrors a database table from its Debezium topic. A delete removes the row,
# and so does a change of its key.
#
# Table:   create 'shop:products', 'p'
# Message: {"op":"c","before":null,"after":{"id":1,"name":"Lamp","price":"BNI=","released":18263}}
input:
  redpanda:
    seed_brokers: ["${KAFKA:localhost:9092}"]
    topics: [shop.public.products]
    consumer_group: debezium_mirror

pipeline:
  processors:
    - changelog:
        format: debezium
        key: [id]
        # Needed only if the messages carry no schema.
        encodings:
          price: base64_decimal(2)
          released: epoch_days

output:
  hbase_upsert:
    zookeeper_quorum: ${ZOOKEEPER:localhost:2181}
    table: shop:products
    row_key: { field: id, type: BIGINT }
    families:
      p:
        name: STRING
        price: DECIMAL(10,2)
        released: DATE
