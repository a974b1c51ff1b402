# Stores sensor readings from NATS JetStream for 30 days. The salt spreads the
# sensors over the regions. The reversed time puts each sensor's latest reading
# first.
#
# Table:   made on the first run, and split to fit the salt
# Message: {"sensor":"s1","time":"2026-02-03T04:05:06.789Z","celsius":21.5}
input:
  nats_jetstream:
    urls: ["${NATS:nats://localhost:4222}"]
    subject: sensors.>
    durable: sensor_readings

output:
  hbase_upsert:
    zookeeper_quorum: ${ZOOKEEPER:localhost:2181}
    table: iot:readings
    create_table: true
    row_key:
      parts:
        - { field: sensor }
        - { field: time, type: TIMESTAMP_LTZ(3), reverse: true }
      separator: "|"
      salt: { hex_chars: 1, parts: 1 }
    families:
      r:
        celsius: DOUBLE
    ttl: 30d
