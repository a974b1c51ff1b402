# Stores each order of a JSON lines file in HBase, with its customer's tier and credit limit.
#
# Tables: create 'crm:customers', 'info', 'limits'; create 'crm:orders', 'o'
input:
  file:
    paths: ["${ORDERS:orders.jsonl}"]

pipeline:
  processors:
    - hbase_lookup:
        zookeeper_quorum: ${ZOOKEEPER:localhost:2181}
        table: crm:customers
        row_key: { field: customer_id }
        families:
          info:
            tier: STRING
          limits:
            credit_limit: DECIMAL(12,2)
        target: customer
        cache: { max_rows: 500000, expire_after_write: 10m }

output:
  hbase_upsert:
    zookeeper_quorum: ${ZOOKEEPER:localhost:2181}
    table: crm:orders
    row_key: { field: order_id }
    families:
      o:
        amount: DECIMAL(12,2)
        status: STRING
        tier: { type: STRING, field: customer.tier }
        credit_limit: { type: "DECIMAL(12,2)", field: customer.credit_limit }
