// Package composition runs pipelines that are built from every wrapper, buffer and batch-changing processor in the
// binary, through faults, and compares what they store with a model. Fakes carry the breadth, and each piece also runs
// on real servers.
//
//	go test -tags integration ./tests/composition
//	SOAK_SEED=7 SOAK_ROUNDS=3 go test -tags integration,soak -run Soak -timeout 2h ./tests/composition
package composition
