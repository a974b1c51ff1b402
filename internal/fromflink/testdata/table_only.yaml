# Translated from Flink SQL by `connect from-flink`. docs/flink.md lists where it differs from Flink on purpose.

# The script has no job, so this pipeline stores JSON lines from standard input, shaped like the table's rows.
# Put your own input here. The same table, row_key, families and shape serve hbase_lookup and hbase_scan.
input:
  stdin: {}
output:
  # Not carried over, since the default batching is faster:
  #   sink.batch.max-size = 500
  # Not carried over, since an outage is waited out:
  #   sink.max-request-write-attempts = 3
  # These options have no counterpart:
  #   sink.max-record-size
  # For hbase_lookup, these become its cache:
  #   lookup.cache.ttl = 1 h
  hbase_upsert:
    zookeeper_quorum: zk1,zk2
    # The property hbase.rpc.tls.keystore.password is left out, since it may be a secret. If it is needed, put it in hbase_site.
    znode_parent: /hbase-secure
    # Flink's login is not in the script. Run kinit first, or add kerberos: {principal: ..., keytab: ...}.
    properties:
      hbase.security.authentication: kerberos
    table: app:profiles
    null_string_literal: ""
    row_key: {type: BIGINT, field: key}
    shape: nested
    families:
      user:
        value: STRING
        a.b: DECIMAL(12,2)
        "true": BOOLEAN
      stats:
        value: INT
        seen: TIMESTAMP_LTZ(3)
        raw_bytes: BYTES
    timestamp: {field: version}
    ttl: {field: ttl}
    # As in Flink, a missing field is a null.
    absent: as_null
    nulls: skip
