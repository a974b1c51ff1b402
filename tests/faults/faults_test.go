//go:build integration

package faults

import (
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/connect/connect/tests/testbed"
)

// A fault returns with everything mended, though connect may still be behind.
type fault struct {
	name   string
	inject func(*suite)
}

// dearFaults restart a JVM.
var dearFaults = []fault{
	{"kill-region-server", func(s *suite) { s.killRegionServer(s.busyServer()) }},
	{"kill-meta-server", (*suite).killMetaServer},
	{"kill-master", func(s *suite) { s.killCoordinator(s.hbase.Master) }},
	{"kill-zookeeper", func(s *suite) { s.killCoordinator(s.hbase.ZooKeeper) }},
	{"kill-broker", func(s *suite) { s.crash(s.kafka.Server) }},
}

var cheapFaults = []fault{
	{"kill-connect", (*suite).killConnect},
	{"kill-blocked-connect", (*suite).killBlockedConnect},
	{"join-and-leave", (*suite).joinAndLeave},
	{"freeze-connect", (*suite).freezeConnect},
	{"move", func(s *suite) { s.move(s.anyTable(), s.anyKey()) }},
	{"move-meta", (*suite).moveMeta},
	{"split", func(s *suite) { s.must(s.witness.Split(s.ctx(), s.anyTable(), s.anyKey())) }},
	{"merge", (*suite).merge},
	{"disable", (*suite).disable},
	{"drop", (*suite).drop},
	{"freeze-region-server", (*suite).freezeRegionServer},
	{"late-write", (*suite).lateWrite},
	{"step-clock", (*suite).stepClock},
	{"cut-request", func(s *suite) { s.cut(testbed.Requests) }},
	{"cut-reply", func(s *suite) { s.cut(testbed.Replies) }},
	{"lose-replies", func(s *suite) { s.untilRetry((*testbed.Proxy).SetDropReplies) }},
	{"black-hole", func(s *suite) { s.untilRetry((*testbed.Proxy).SetBlackHole) }},
}

func faultsNamed(t *testing.T, names ...string) (faults []fault) {
	all := slices.Concat(dearFaults, cheapFaults)
	for _, name := range names {
		i := slices.IndexFunc(all, func(f fault) bool { return f.name == name })
		require.GreaterOrEqual(t, i, 0, "no fault is named %q", name)
		faults = append(faults, all[i])
	}
	return faults
}

func (s *suite) anyTable() string { return pick(s.random, s.tables...) }

func (s *suite) anyKey() string { return spreadKey(s.random.Int()) }

// busyServer is one that connect writes to all the time.
func (s *suite) busyServer() *testbed.Server { return s.serverOf(s.rows, s.anyKey()) }

func (s *suite) killConnect() {
	s.live.kill()
	s.live = s.join()
}

// killBlockedConnect strikes while writes are held up, so that any acknowledged early are lost.
func (s *suite) killBlockedConnect() {
	s.live.awaitRetry(func() { s.must(s.witness.Disable(s.ctx(), s.rows)) })
	s.live.awaitLog("is disabled")
	s.killConnect()
	s.must(s.witness.Enable(s.ctx(), s.rows))
}

// share starts a second instance, and returns one of the two. The other is live.
func (s *suite) share() *instance {
	other := s.join()
	s.stream.awaitMembers(2)
	s.settle()
	if s.random.IntN(2) == 0 {
		s.live, other = other, s.live
	}
	return other
}

func (s *suite) joinAndLeave() { s.share().stop() }

func (s *suite) freezeConnect() {
	frozen := s.share()
	s.must(frozen.Freeze())
	s.stream.awaitMembers(1)
	s.settle()
	s.must(frozen.Thaw())
	s.stream.awaitMembers(2)
	s.settle()
	s.live.stop()
	s.live = frozen
}

func (s *suite) killMetaServer() {
	server := s.busyServer()
	if s.serverOf(testbed.MetaTable, "") != server {
		s.move(testbed.MetaTable, "")
	}
	s.killRegionServer(server)
}

// killRegionServer also measures the time from when the last region is open again until every partition has had a
// batch written and committed. That bounds the time to the first write.
func (s *suite) killRegionServer(server *testbed.Server) {
	s.live.awaitRetry(server.Kill)
	s.must(server.Start(s.ctx()))
	// The master hears of the death only from the new server, so the regions are yet to open.
	stuck := s.stream.committed()
	for partition := range stuck {
		stuck[partition]++
	}
	s.await("every partition moves again", func() bool { return s.stream.committed().reach(stuck) })
	resumed := time.Now()
	recovery := resumed.Sub(s.lastRegionOpened(resumed))
	s.recoveries = append(s.recoveries, recovery)
	s.Logf("writes were committed %s after the regions had opened", recovery.Round(time.Millisecond))
}

var regionOpened = regexp.MustCompile(`(?m)^(\S+ \S+) INFO RegionStateStore: .*regionState=OPEN,`)

// lastRegionOpened reads the master's log, whose times are this machine's.
func (s *suite) lastRegionOpened(before time.Time) time.Time {
	for _, match := range slices.Backward(regionOpened.FindAllStringSubmatch(s.hbase.Master.Process().Log(), -1)) {
		at, err := time.ParseInLocation("2006-01-02 15:04:05,000", match[1], time.Local)
		if s.must(err); at.Before(before) {
			return at
		}
	}
	s.Fatal("the master has logged no open region")
	return time.Time{}
}

// killCoordinator kills a server that writes do not pass through, and makes connect look for its regions meanwhile.
func (s *suite) killCoordinator(server *testbed.Server) {
	server.Kill()
	s.live.awaitRetry(s.takeHBaseAway)
	s.heal()
	s.must(server.Start(s.ctx()))
}

// moveMeta moves a region too, since only that makes connect read hbase:meta.
func (s *suite) moveMeta() {
	s.move(testbed.MetaTable, "")
	s.move(s.anyTable(), s.anyKey())
}

func (s *suite) merge() {
	table := s.anyTable()
	if len(s.regions(table)) == 1 {
		s.must(s.witness.Split(s.ctx(), table, s.anyKey()))
	}
	s.must(s.witness.Merge(s.ctx(), table, ""))
}

func (s *suite) disable() {
	table := s.anyTable()
	s.live.awaitRetry(func() { s.must(s.witness.Disable(s.ctx(), table)) })
	s.must(s.witness.Enable(s.ctx(), table))
}

// drop loses what the table held, so that is checked first. The new table must get all that comes after.
func (s *suite) drop() {
	s.live.awaitRetry(func() {
		s.stream.paused(func() {
			s.stream.flush()
			s.stream.drain()
			s.expect(s.rows, s.stream.rows)
			s.must(s.witness.Drop(s.ctx(), s.rows))
			clear(s.stream.rows)
		})
	})
	s.must(s.witness.Create(s.ctx(), s.rows, []string{family}, s.anyKey()))
}

func (s *suite) freezeRegionServer() {
	server := s.busyServer()
	s.live.awaitRetry(func() { s.must(server.Freeze()) })
	s.must(server.Thaw())
}

// lateWrite delivers calls after their retries, and after newer changes.
func (s *suite) lateWrite() {
	var stalls []*testbed.Stall
	for _, table := range []string{s.rows, s.env[pick(s.random, "KEYED", "UNKEYED")]} {
		stall := s.serverOf(table, s.anyKey()).Proxy.Stall(table)
		s.awaitCall(stall.Caught)
		stalls = append(stalls, stall)
	}
	s.settle()
	for _, stall := range stalls {
		stall.Release()
	}
	s.settle()
	s.heal()
}

func (s *suite) awaitCall(made <-chan struct{}) {
	select {
	case <-made:
	case <-s.ctx().Done():
		s.Fatal("connect has stopped calling the server")
	}
}

// stepClock moves HBase's clock against ours under a running instance. A new instance follows, because the old one
// notices the step only at its next reading, and the Java writer's stamps would pass its own until then.
func (s *suite) stepClock() {
	s.shiftClock(s.clockShift + time.Minute + time.Duration(s.random.Int64N(60_000))*time.Millisecond)
	s.stream.paused(s.stream.flush)
	s.stream.drain()
	s.live.stop()
	s.live = s.join()
}

func (s *suite) cut(direction testbed.Direction) {
	for range 3 {
		s.awaitCall(s.busyServer().Proxy.CutAfter(direction, s.random.IntN(4000)))
	}
}

func (s *suite) untilRetry(set func(*testbed.Proxy, bool)) {
	proxy := s.busyServer().Proxy
	s.live.awaitRetry(func() { set(proxy, true) })
	proxy.Heal()
}
