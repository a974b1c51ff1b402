//go:build integration

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/connect/connect/tests/testbed"
)

// With these settings only the end of the input or a signal can flush and commit within the test's deadline.
const (
	slowFlushes = twoColumns + `, batching: {count: 1000000, period: 1h}`
	slowCommits = `, commit_period: 1h`
)

// requireFailure expects status 1, and each of the texts in the log.
func (s *scene) requireFailure(p *testbed.Process, texts ...string) {
	s.Helper()
	status, err := p.Wait(s.ctx)
	s.must(err)
	require.Equal(s, 1, status)
	for _, text := range texts {
		require.Contains(s, p.Log(), text)
	}
}

func TestTheEndOfInputFlushesAndCommits(t *testing.T) {
	s := newScene(t, "f")
	s.write(slowFlushes, `{"id":"file","n":1}`)
	s.createTopic(2)
	s.produce(0, `{"id":"topic","n":1}`)
	s.run(pipeline(fromKafka(wholeTopic+slowCommits), upsert(slowFlushes)), "shutdown_timeout=1h")
	s.requireCells(cells{"file f:n": i32(1), "topic f:n": i32(1)})
	require.EqualValues(t, 1, s.committed()[0])
}

func TestSIGTERMFlushesAndCommits(t *testing.T) {
	s := newScene(t, "f")
	s.createTopic(1)
	s.produce(0, `{"id":"a","n":1}`, `{"id":"b","n":2}`)
	// The pause keeps the batch on its way to the output while the signal arrives.
	p := s.start(pipeline(fromKafka(inGroup+slowCommits), upsert(slowFlushes),
		`{log: {message: 'passing ${! this.id }'}}`, `{sleep: {duration: 300ms}}`), "shutdown_timeout=1h")
	s.awaitLog(p, "passing b")
	s.stop(p)
	s.requireCells(cells{"a f:n": i32(1), "b f:n": i32(2)})
	s.requireCommitted(offsets{0: 2})
}

func TestAWrongAddressIsNamed(t *testing.T) {
	t.Parallel()
	ports, err := bed.Ports(1) // ours, with nothing listening
	require.NoError(t, err)
	unreachable := fmt.Sprint("127.0.0.1:", ports[0])
	for name, c := range map[string]struct {
		quorum, settings string
		says             []string
	}{
		"quorum": {unreachable, ``, []string{"ZooKeeper", unreachable}},
		"znode":  {hbase.Quorum, `, znode_parent: /hbase-unsecure`, []string{"no HBase under znode /hbase-unsecure", "znode_parent", "znodes are /hbase"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.env["ZOOKEEPER"] = c.quorum
			s.give(`{"id":"a","n":1}`)
			p := s.start(pipeline(fromFile, upsert(twoColumns+c.settings+`, give_up_after: 3s`)))
			s.requireFailure(p)
			for _, text := range append(c.says, "Giving up") {
				require.Contains(t, p.Log(), text)
			}
		})
	}
}

func TestAMissingTableOrFamilyBlocksUntilItIsMade(t *testing.T) {
	s := newScene(t)
	s.create(s.name+":neighbour", []string{"f"})
	table := s.name + ":wanted"
	s.env["TABLE"] = table
	s.give(`{"id":"a","n":1}`)
	p := s.start(pipeline(fromFile, upsert(twoColumns+deadLetters)))
	s.awaitLog(p, "table "+table+" does not exist", s.name+":neighbour")
	s.create(table, []string{"g", "h"})
	s.awaitLog(p, "has no family f; its families are g, h")
	s.create(table, []string{"f"})
	s.must(p.Succeed(s.ctx))
	s.requireTable(table, cells{"a f:n": i32(1)})
	require.Empty(t, s.take())
}

func TestGivingUpCommitsNothingUnwritten(t *testing.T) {
	s := newScene(t)
	s.createTopic(1)
	s.produce(0, `{"id":"a","n":1}`)
	p := s.start(pipeline(fromKafka(wholeTopic+`, commit_period: 100ms`), upsert(twoColumns+`, give_up_after: 3s`)))
	s.requireFailure(p)
	require.Contains(t, p.Log(), "Giving up after 3s")
	require.Zero(t, s.committed()[0])
}

func TestReadersWaitForAMissingTable(t *testing.T) {
	s := newScene(t)
	s.give(`{"id":"a"}`)
	for _, reader := range []string{pipeline(scan(twoColumns), toFile), pipeline(fromFile, toFile, lookup(twoColumns))} {
		p := s.start(reader)
		s.awaitLog(p, "table "+s.name+" does not exist")
		defer func() { s.must(p.Succeed(s.ctx)) }()
	}
	require.Empty(t, s.written())
	s.create(s.name, []string{"f"})
}
