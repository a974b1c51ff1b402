// Package e2e runs the connect binary against one real HBase and one real Kafka, as a user would. HBase's own Java
// client sets the tables up and reads them back.
//
//	go test -tags integration ./tests/e2e
package e2e
