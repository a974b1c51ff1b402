# Keeps each customer's order count, revenue and latest order time.
input:
  redpanda:
    seed_brokers: ["${KAFKA}"]
    topics: ["${TOPIC}"]
    consumer_group: ${GROUP}
    stop_at_end: true

output:
  hbase_upsert:
    zookeeper_quorum: ${ZOOKEEPER}
    table: crm:customer_stats
    row_key: { field: customer_id }
    families:
      s:
        orders: { type: BIGINT, aggregate: count }
        revenue: { type: "DECIMAL(14,2)", aggregate: sum, field: amount }
        last_order: { type: TIMESTAMP(3), aggregate: max, field: order_ts }
    position: { column: "s:position", keyed: true }
