module example.com/my-benthos

go 1.26.0

require (
	github.com/redpanda-data/benthos/v4 v4.60.0
	github.com/connect/connect v0.0.0
)

// The path of your clone.
replace github.com/connect/connect => ../..
