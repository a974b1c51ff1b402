// Package flink runs SQL scripts through real Flink and through `connect from-flink`, and compares what each leaves.
//
// Flink is too slow for `make test`, so these tests have a tag of their own:
//
//	go test -tags integration,flink -timeout 30m ./tests/flink
package flink
