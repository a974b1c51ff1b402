package fromflink

import (
	"bytes"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// addPromises accepts what the plan would refuse, where the Flink job runs the same risk.
func addPromises(routes []*route) error {
	writers := map[string]int{}
	for _, r := range routes {
		writers[tableOf(r.output.get("hbase_upsert"))]++
	}
	for _, r := range routes {
		for _, processor := range r.processors {
			if lookup := processor.get("hbase_lookup"); lookup != nil && writers[tableOf(lookup)] > 0 {
				appendTo(lookup, "stale_reads", "The job writes this table too. As in Flink, a lookup can miss a recent write.")
			}
		}
		upsert := r.output.get("hbase_upsert")
		if upsert == nil {
			continue
		}
		shared := writers[tableOf(upsert)] > 1
		if shared {
			appendTo(upsert, "trust_order", "Another statement writes this table. As in Flink, nothing orders their changes.")
		}
		position := member(upsert, "position")
		steps, err := yaml.Marshal([]*yaml.Node{member(upsert, "row_key"), toNode(r.processors)})
		if err != nil {
			return err
		}
		switch {
		case position == nil:
		case bytes.Contains(steps, []byte("now()")):
			appendTo(position, "trust_steps", "The query reads the clock, so a message that is replayed later may count elsewhere too.")
		case slices.ContainsFunc(r.processors, isLookup):
			appendTo(position, "trust_steps", "If a joined value chooses the row, a message that is replayed after it has changed counts in both rows.")
		case shared:
			appendTo(position, "trust_steps", "The statements that write this table must not write the same cell of a row.")
		}
	}
	return nil
}

func isLookup(processor *block) bool { return processor.get("hbase_lookup") != nil }

func (b *block) get(key string) *yaml.Node { return member(&b.Node, key) }

// member returns nil if the map has no such key, or is nil.
func member(mapping *yaml.Node, key string) *yaml.Node {
	if mapping == nil {
		return nil
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}

func tableOf(component *yaml.Node) string {
	if table := member(component, "table"); table != nil {
		return strings.TrimPrefix(table.Value, "default:")
	}
	return ""
}

func appendTo(mapping *yaml.Node, promise, reason string) {
	mapping.Content = append(mapping.Content, newBlock().set(promise, true).note(reason).Content...)
}
