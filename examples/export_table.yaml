# Appends every customer to a file, one JSON object a line, and exits. The key
# of a row that does not fit the types goes to a second file.
#
# Table: create 'crm:customers', 'info', 'limits'
input:
  hbase_scan:
    zookeeper_quorum: ${ZOOKEEPER:localhost:2181}
    table: crm:customers
    row_key: { field: customer_id }
    families:
      info:
        name: STRING
        tier: STRING
        country: STRING
      limits:
        credit_limit: DECIMAL(12,2)
        updated_at: TIMESTAMP(3)

output:
  switch:
    cases:
      - check: errored()
        output:
          file: { path: "${REJECTS:rejects.jsonl}", codec: lines }
      - output:
          file: { path: "${FILE:customers.jsonl}", codec: lines }
