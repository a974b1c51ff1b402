// Package nats registers the inputs and outputs nats and nats_jetstream, with the field names and metadata keys of
// Redpanda Connect. Import it for that side effect.
package nats
