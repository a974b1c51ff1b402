//go:build integration

package composition

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/connect/connect/internal/plan"
)

// A design is one pipeline: some pieces round an input, a lookup and hbase_upsert.
type design struct {
	pieces     []piece // of one kind, the innermost or earliest first
	totals     bool
	fromFile   bool
	noSpeedups bool
}

func (d design) String() string {
	names := []string{map[bool]string{false: "plain", true: "totals"}[d.totals]}
	if d.fromFile {
		names = append(names, "from a file")
	}
	if d.noSpeedups {
		names = append(names, "no speedups")
	}
	for _, p := range d.pieces {
		names = append(names, strings.ReplaceAll(p.name, "/", " "))
	}
	return strings.Join(names, ",")
}

func (d design) has(b behaviour) bool {
	return slices.ContainsFunc(d.pieces, func(p piece) bool { return p.behaviour.has(b) })
}

// with returns the design with other pieces.
func (d design) with(pieces ...piece) design {
	d.pieces = pieces
	return d
}

// refuses reports whether the plan must refuse a piece, even when it is the only one.
func (d design) refuses(p piece) bool {
	return p.behaviour.has(refused) || d.totals && p.behaviour.has(refusedTotals) || d.fromFile && p.behaviour.has(refusedForFile)
}

// deal returns designs in which every piece appears: one for each piece that must be refused, and seeded mixtures of
// the others. Each has depth output wrappers.
func deal(base design, random *rand.Rand, depth int) (mixtures, refusals []design) {
	decks := map[plan.Kind][]piece{}
	for _, i := range random.Perm(len(pieces)) {
		switch p := pieces[i]; {
		case base.fromFile && p.behaviour.has(kafkaOnly):
		case base.refuses(p):
			refusals = append(refusals, base.with(p))
		default:
			decks[p.kind] = append(decks[p.kind], p)
		}
	}
	card := func(kind plan.Kind, n int) piece { return decks[kind][n%len(decks[kind])] }
	count := max(len(decks[plan.Output]), len(decks[plan.Input]), (len(decks[plan.Processor])+1)/2)
	for n := range count {
		hand := []piece{card(plan.Input, n), card(plan.Buffer, n), card(plan.Processor, 2*n), card(plan.Processor, 2*n+1)}
		for level := range depth {
			hand = append(hand, card(plan.Output, n+level))
		}
		mixtures = append(mixtures, base.with(hand...))
	}
	return mixtures, refusals
}

// settings are what differs between the runs of one design.
type settings struct {
	finite, deadLetter bool
	shortSession       bool // so that the group soon forgets a process that is killed
}

const (
	lookup = `{hbase_lookup: {$HBASE, table: $CUSTOMERS, row_key: {field: c}, families: {f: {tier: STRING}}, target: customer,
  on_missing: error, cache: {max_rows: 100}}}`
	// Each record leaves a cell of its own under `seen`, so that a loss shows even if a later record replaces its values.
	plainColumns = `families: {f: {n: SMALLINT, tier: {type: STRING, field: customer.tier}}, seen: {"*": STRING}}`
	totalColumns = `position: {column: "p:at"}, families: {f: {count: {type: SMALLINT, aggregate: count},
  sum: {type: SMALLINT, aggregate: sum, field: n}, tier: {type: STRING, field: customer.tier}}, seen: {"*": STRING}}`
)

// yaml has the names of a scene, such as $TABLE, still in it.
func (d design) yaml(s settings) string {
	in := `{file: {paths: ["$FILE"]}}`
	if !d.fromFile {
		session := map[bool]string{false: "45s", true: "2s"}[s.shortSession || d.has(lingers)]
		in = fmt.Sprintf(`{redpanda: {seed_brokers: ["$BROKER"], topics: [$TOPIC], consumer_group: $TOPIC, stop_at_end: %t,
  batching: {count: 7}, commit_period: 20ms, session_timeout: %s, rebalance_timeout: %[2]s,
  heartbeat_interval: 100ms, fetch_max_wait: 50ms}}`, s.finite, session)
	}
	fields := map[bool]string{false: plainColumns, true: totalColumns}[d.totals]
	if s.deadLetter {
		fields += `, dead_letter: ` + toHandled
	}
	parts := map[plan.Kind]string{
		plan.Input:  in,
		plan.Buffer: `{none: {}}`,
		plan.Output: `{hbase_upsert: {$HBASE, table: $TABLE, row_key: {field: k}, ` + fields + `}}`,
	}
	var processors, resources string
	threads := 1
	for _, p := range d.pieces {
		if p.resource != "" {
			definition := strings.ReplaceAll(p.resource, "$INNER", parts[p.kind])
			resources += fmt.Sprintf("%s_resources: [{label: named_%[1]s, %s]\n", p.kind, definition[1:])
		}
		if p.kind == plan.Processor {
			processors += p.yaml + ",\n  "
		} else {
			parts[p.kind] = strings.ReplaceAll(p.yaml, "$INNER", parts[p.kind])
		}
		threads = cmp.Or(p.threads, threads)
	}
	return fmt.Sprintf(`http: {enabled: false}
shutdown_timeout: %s
input: %s
buffer: %s
pipeline: {threads: %d, processors: [%s]}
output: %s
cache_resources: [{label: seen, memory: {}}, {label: results, memory: {}}, {label: lasting, file: {directory: "$DIR"}}]
%s`, map[bool]string{false: "20s", true: "4s"}[d.has(lingers)], parts[plan.Input], parts[plan.Buffer], threads, processors+lookup, parts[plan.Output], resources)
}
