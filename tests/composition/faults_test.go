//go:build integration

package composition

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/connect/connect/tests/testbed"
)

// A fault is one thing that goes wrong in a run, and what must hold after it.
type fault struct {
	name      string
	play      func(*scene)
	kafkaOnly bool
}

var faults = []fault{
	{"no fault", noFault, false},
	{"a bad message", aBadMessage, false},
	{"a passing lookup failure", aPassingLookupFailure, true},
	{"SIGTERM", func(s *scene) { interrupt(s, settings{}, s.stop) }, true},
	{"kill -9", func(s *scene) { interrupt(s, settings{shortSession: true}, (*testbed.Process).Kill) }, true},
	{"a rebalance", aRebalance, true},
}

// runToEnd reads all that is left, and expects the table to hold exactly the good records.
func (s *scene) runToEnd(with settings, good []record) {
	with.finite = !s.has(endless)
	p := s.start(with)
	if with.finite {
		require.NoError(s, p.Succeed(s.ctx))
	} else {
		s.await("every record", func() bool { return s.fromFile && len(s.table()) == len(model(good, s.totals)) || s.allCommitted() })
		s.stop(p)
	}
	require.True(s, s.fromFile || s.allCommitted())
	s.requireTable(good)
}

func noFault(s *scene) {
	s.give(s.records)
	s.runToEnd(settings{}, s.records)
}

const haltedLine = "is halted at offset"

// awaitOutcome waits until a run has either halted at the odd record, or got past it.
func (s *scene) awaitOutcome(p *testbed.Process) (halted bool) {
	s.await("a halt or the end", func() bool {
		halted = strings.Contains(p.Log(), haltedLine) || strings.Contains(p.Log(), "job is not done")
		return halted || !p.Running() || s.allCommitted() || s.fromFile && len(s.table()) == len(model(s.good(), s.totals))
	})
	halted = halted || !p.Running() && s.statusOf(p) != 0
	if handlers := s.has(handlesErrors | dropsErrors); !handlers || !s.isNested() {
		require.Equal(s, !handlers, halted, "whether it halted")
	}
	return halted
}

// isNested reports whether there are several output wrappers, of which one can keep a message from another's handler.
func (s *scene) isNested() bool {
	return len(slices.DeleteFunc(slices.Clone(s.pieces), func(p piece) bool { return p.kind != "output" })) > 1
}

func (s *scene) good() []record { return without(s.records, record.isOdd) }

func (s *scene) requireOnlyTheOddIsHandled() {
	handled := slices.Compact(s.handled())
	require.Len(s, handled, 1)
	require.Contains(s, handled[0], s.odd().id())
}

func aBadMessage(s *scene) {
	s.odd().malformed = true
	s.give(s.records)
	finite := !s.has(endless)
	p := s.start(settings{finite: finite})
	halted := s.awaitOutcome(p)
	precise := halted && !s.has(coarse)
	switch {
	case finite:
		require.Equal(s, map[bool]int{false: 0, true: 1}[halted], s.statusOf(p))
	case s.fromFile && halted:
		s.signal(p)
		require.Equal(s, 1, s.statusOf(p))
	default:
		s.await("the other partition", func() bool { return !precise || s.committed() == [partitions]int64{perPartition, oddOffset} })
		s.stop(p)
	}
	s.requireCommittedIsStored(s.good())
	if !halted {
		s.requireTable(s.good())
		if s.has(handlesErrors) && !s.isNested() {
			s.requireOnlyTheOddIsHandled()
		}
		return
	}
	require.LessOrEqual(s, s.committed()[1], int64(oddOffset))
	if precise && s.fromFile {
		s.requireTable(s.records[:slices.IndexFunc(s.records, record.isOdd)])
	} else if precise {
		require.Equal(s, [partitions]int64{perPartition, oddOffset}, s.committed(), "the other partition goes on")
		s.requireTable(without(s.records, func(r record) bool { return r.partition == 1 && r.offset >= oddOffset }))
	}

	// Doing what the log says moves past it.
	require.Contains(s, p.Log(), "set `dead_letter`")
	s.runToEnd(settings{deadLetter: true}, s.good())
	s.requireOnlyTheOddIsHandled()
}

func aPassingLookupFailure(s *scene) {
	s.odd().customer = lateCustomer
	s.give(s.records)
	p := s.start(settings{})
	if !s.awaitOutcome(p) {
		s.stop(p)
		s.requireTable(s.good())
		return
	}
	s.requireCommittedIsStored(s.good())
	require.LessOrEqual(s, s.committed()[1], int64(oddOffset))
	s.addCustomer(lateCustomer)
	needsRestart := strings.Contains(p.Log(), "until a restart")
	require.True(s, !needsRestart || s.has(remembers), "nothing in the pipeline forbids a replay")
	if needsRestart {
		s.stop(p)
		s.runToEnd(settings{}, s.records)
		return
	}
	s.await("every commit", s.allCommitted)
	s.stop(p)
	s.requireTable(s.records)
}

// interrupt ends a process while records are on their way through it.
func interrupt(s *scene, with settings, end func(*testbed.Process)) {
	third := len(s.records) / 3
	s.give(s.records[:third])
	p := s.start(with)
	s.await("a commit", func() bool { return s.committed() != [partitions]int64{} || !p.Running() })
	// The fake broker waits out a whole rebalance for a member that is killed while it joins.
	s.await("every member", func() bool { return !s.has(kafkaOnly) || strings.Count(p.Log(), "Assigned partitions") > 1 })
	s.give(s.records[third : 2*third])
	end(p)
	s.requireCommittedIsStored(s.records)
	s.give(s.records[2*third:])
	s.runToEnd(settings{}, s.records)
}

// aRebalance has a second process join, and then the first leave, while records keep coming.
func aRebalance(s *scene) {
	rest := s.records
	giveSome := func(count int) {
		count = min(count, len(rest))
		s.give(rest[:count])
		rest = rest[count:]
	}
	giveSome(20)
	first := s.start(settings{})
	s.await("a commit", func() bool { return s.committed() != [partitions]int64{} })
	second := s.start(settings{})
	s.await("the second's assignment", func() bool {
		if len(rest) > 40 {
			giveSome(2)
		}
		// With two inputs in the first process, the group may have no partition to spare.
		return strings.Contains(second.Log(), "Assigned partitions") || s.has(kafkaOnly) && len(rest) <= 40
	})
	giveSome(20)
	s.stop(first)
	giveSome(len(rest))
	s.await("every commit", s.allCommitted)
	s.stop(second)
	s.requireTable(s.records)
}
