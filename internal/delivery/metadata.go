package delivery

// Metadata that one component sets and another reads without being told to.
const (
	MetadataKey       = "kafka_key"
	MetadataTombstone = "kafka_tombstone_message"
	MetadataOperation = "changelog_op"
)
