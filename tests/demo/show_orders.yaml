# Prints the first stored orders.
input:
  hbase_scan:
    zookeeper_quorum: ${ZOOKEEPER}
    table: crm:orders
    row_key: { field: order_id }
    limit: 5
    families:
      o:
        customer_id: STRING
        amount: DECIMAL(12,2)
        quantity: INT
        status: STRING
        order_ts: TIMESTAMP(3)
        tier: STRING
        credit_limit: DECIMAL(12,2)

output:
  stdout: {}

logger:
  level: WARN
