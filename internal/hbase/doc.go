// Package hbase is a client for HBase 2 and 3, built for large batches.
//
// A Client finds servers and keeps one multiplexed connection to each. A Table routes sorted rows to its regions. Every
// operation waits out faults under one retry policy, and returns when it is done or its context ends.
package hbase
