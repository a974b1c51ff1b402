# Copies the newest value of every cell to another table, and exits. The target
# may be on another cluster. Reading all as BYTES needs no knowledge of the
# columns or their types. The copies get new timestamps.
#
# Table: create 'crm:customers', 'info', 'limits'
input:
  hbase_scan:
    zookeeper_quorum: ${ZOOKEEPER:localhost:2181}
    table: crm:customers
    row_key: &key { field: key, type: BYTES }
    families: &families
      info: { "*": BYTES }
      limits: { "*": BYTES }

output:
  hbase_upsert:
    zookeeper_quorum: ${TARGET_ZOOKEEPER:localhost:2181}
    table: backup:customers
    create_table: true
    row_key: *key
    families: *families
    give_up_after: 10m
