// Package delivery owns what becomes of a record between our inputs and our outputs: its position, its order, the lease
// of its partition, and where the partition halts. docs/architecture.md explains it, and defines its words.
//
// An input has a Source, and hands records out through a Queue or a Backlog. A processor has a Flagger, and an output
// an Outlet. They speak to each other through each message's Position and not through nacks, since every Benthos
// component gives a nack a meaning of its own.
package delivery
