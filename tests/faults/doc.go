// Package faults runs the binary on real HBase and Kafka while they fail, and compares what it stores with a model.
//
// `make test` has a short run. `make soak` has the long ones, which these variables shape:
//
//	SOAK_SEED    the first seed; default: a new one
//	SOAK_SEEDS   how many seeds; default 20
//	SOAK_FAULTS  faults for each seed; default 10
//	SOAK_ONLY    names of faults, with commas between, to run instead of drawn ones
//	SOAK_SCALE   the size of the large runs, in percent; default 100
//
// A seed fixes the stream, the settings and the faults, but not their timing. TESTBED_KEEP=1 keeps all logs.
package faults
