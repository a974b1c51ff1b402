/* As it is kept in a wiki:
   mixed case, reserved words, both kinds of ROW. */
create TABLE if not exists `Profiles` (
  `key` bigint not null comment 'user id',
  `user` Row<`value` varchar(20), `a.b` DECIMAL(12, 2) 'a dot in a name', `true` Boolean>,
  stats ROW(`value` INT, seen TIMESTAMP(3) WITH LOCAL TIME ZONE, raw_bytes BYTES),
  version TIMESTAMP_LTZ(3) METADATA FROM 'timestamp',
  ttl BIGINT METADATA,
  CONSTRAINT pk PRIMARY KEY (`key`) NOT ENFORCED
) COMMENT 'profiles' with (
  'connector' = 'hbase-2.6', -- the newest
  'table-name' = 'app:profiles',
  'zookeeper.quorum' = 'zk1,zk2',
  'zookeeper.znode.parent' = '/hbase-secure',
  'null-string-literal' = '',
  'properties.hbase.security.authentication' = 'kerberos',
  'properties.hbase.rpc.tls.keystore.password' = 'hunter2',
  'sink.ignore-null-value' = 'TRUE',
  'sink.batch.max-size' = '500',
  'sink.max-request-write-attempts' = '3',
  'sink.max-record-size' = '2097152',
  'lookup.cache.ttl' = '1 h'
)
