# Translated from Flink SQL by `connect from-flink`. docs/flink.md lists where it differs from Flink on purpose.
# These settings have no counterpart:
#   execution.checkpointing.interval

input:
  # These options have no counterpart:
  #   connector.properties.zookeeper.connect
  redpanda:
    seed_brokers: ['k1:9092', 'k2:9092']
    topics: [clicks]
    # The table has no group. This one keeps the offsets that Flink keeps in checkpoints.
    consumer_group: connect-clicks-8add5771
    start_offset: latest
output:
  # Not carried over, since the default batching is faster:
  #   connector.write.buffer-flush.max-size = 10mb
  #   connector.write.buffer-flush.max-rows = 1000
  #   connector.write.buffer-flush.interval = 2s
  hbase_upsert:
    zookeeper_quorum: zk:2181
    znode_parent: /hbase
    table: last_page
    row_key: {field: user_id}
    families:
      cf:
        page: STRING
    # As in Flink, a missing field is a null.
    absent: as_null
