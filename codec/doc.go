// Package codec converts between JSON values and the bytes that Flink's HBase connector stores.
//
// A Format converts one value, a Key lays out a row key, and an Extractor finds values in a JSON document without
// building a tree. Encoders append to the caller's buffer. No error holds a value, since errors reach logs.
package codec
