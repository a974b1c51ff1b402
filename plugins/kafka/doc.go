// Package kafka registers the Kafka input and output, each as redpanda and as kafka_franz, with the field names and
// metadata keys of Redpanda Connect. Import it for that side effect.
package kafka
