# Reads every customer.
input:
  hbase_scan:
    zookeeper_quorum: ${ZOOKEEPER}
    table: crm:customers
    row_key: { field: id }
    families:
      info:
        name: STRING
        tier: STRING
        country: STRING
      limits:
        credit_limit: DECIMAL(12,2)
        updated_at: TIMESTAMP(3)

output:
  drop: {}
