# Reads each order once and writes two tables: the order with an over_limit
# flag, and its customer's totals. The flag is null for an unknown customer.
#
# Tables:  create 'crm:orders', 'o'
#          create 'crm:customer_stats', 's'
# Message: {"order_id":"o1","customer_id":"c1","amount":12.30,"order_ts":"2026-02-03 04:05:06.789"}
input:
  redpanda:
    seed_brokers: ["${KAFKA:localhost:9092}"]
    topics: [orders]
    consumer_group: enrich_and_total

pipeline:
  processors:
    - hbase_lookup:
        zookeeper_quorum: ${ZOOKEEPER:localhost:2181}
        table: crm:customers
        row_key: { field: customer_id }
        families:
          limits:
            credit_limit: DECIMAL(12,2)
        target: customer
        cache: { max_rows: 500000, expire_after_write: 10m }

output:
  broker:
    pattern: fan_out
    outputs:
      - hbase_upsert:
          zookeeper_quorum: ${ZOOKEEPER:localhost:2181}
          table: crm:orders
          row_key: { field: order_id }
          families:
            o:
              customer_id: STRING
              amount: DECIMAL(12,2)
              order_ts: TIMESTAMP(3)
              over_limit:
                type: BOOLEAN
                # Bloblang's own > would compare floats. This compares the amount as it is stored.
                mapping: |
                  let amount = sql_read(this.amount, "DECIMAL(12,2)")
                  root = sql_compare($amount, this.customer.credit_limit, ">", "DECIMAL(12,2)")

      - hbase_upsert:
          zookeeper_quorum: ${ZOOKEEPER:localhost:2181}
          table: crm:customer_stats
          row_key: { field: customer_id }
          families:
            s:
              orders: { type: BIGINT, aggregate: count }
              revenue: { type: "DECIMAL(14,2)", aggregate: sum, field: amount }
              last_order: { type: TIMESTAMP(3), aggregate: max, field: order_ts }
          position: { column: "s:position" }
