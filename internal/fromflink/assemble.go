package fromflink

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/connect/connect/internal/flinksql"
)

// A source is the table that a flow starts from.
type source struct {
	*reader
	// input returns the pipeline's input, once every need is known.
	input func() (*block, error)
	// changes is nil unless the source updates and deletes rows.
	changes *changes

	// Of a Kafka table: where it reads, and in which consumer group.
	group  string
	topics []string // nil for a pattern
}

func (t *translator) read(declared *flinksql.CreateTable, hints []flinksql.Option) (*flow, error) {
	tb, err := t.openTable(declared, hints)
	switch {
	case err != nil:
		return nil, err
	case tb.connector == hbaseConnector:
		return t.scan(tb)
	case tb.connector == kafkaConnector || tb.connector == upsertKafkaConnector:
		return t.readKafka(tb)
	}
	return nil, tb.unsupported("source", "HBase, kafka or upsert-kafka")
}

// competes reports whether Kafka would divide partitions between the two, where Flink gives each all of them.
func (s *source) competes(other *source) bool {
	return s.group != "" && s.group == other.group && (s.topics == nil || other.topics == nil ||
		slices.ContainsFunc(s.topics, func(topic string) bool { return slices.Contains(other.topics, topic) }))
}

// A feed is one input and the routes that share it.
type feed struct {
	input  *block
	text   string
	routes []*route
}

func gather(routes []*route) ([]*feed, error) {
	var feeds []*feed
	for _, r := range routes {
		input, err := r.source.input()
		if err != nil {
			return nil, err
		}
		text, err := input.render(nil)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(feeds, func(f *feed) bool { return f.text == string(text) }); i >= 0 {
			feeds[i].routes = append(feeds[i].routes, r)
			continue
		}
		if slices.ContainsFunc(feeds, func(f *feed) bool { return r.source.competes(f.routes[0].source) }) {
			return nil, r.source.Errorf("two tables read one topic in one consumer group, so each would get only some partitions: give them different values of properties.group.id")
		}
		feeds = append(feeds, &feed{input, string(text), []*route{r}})
	}
	return feeds, nil
}

// output returns the feed's routes as one output, each with its own processors.
func (f *feed) output() *block {
	var outputs []*block
	for _, r := range f.routes {
		r.output.noteFirst(fmt.Sprintf("The statement on line %d.", r.line))
		if r.processors != nil {
			r.output.set("processors", r.processors)
		}
		outputs = append(outputs, r.output)
	}
	if len(outputs) == 1 {
		return outputs[0]
	}
	pattern := "fan_out"
	if slices.ContainsFunc(outputs, func(output *block) bool { return output.get("reject_errored") != nil }) {
		pattern = "fan_out_fail_fast" // fan_out would send a rejected batch again for ever
	}
	return newBlock().set("broker", newBlock().set("pattern", pattern).set("outputs", outputs))
}

func assemble(routes []*route) (*block, error) {
	if err := addPromises(routes); err != nil {
		return nil, err
	}
	feeds, err := gather(routes)
	if err != nil {
		return nil, err
	}
	root := newBlock().set("input", feeds[0].input)
	switch {
	case len(routes) == 1:
		if routes[0].processors != nil {
			root.set("pipeline", newBlock().set("processors", routes[0].processors))
		}
		return root.set("output", routes[0].output), nil
	case len(feeds) == 1:
		return root.set("output", feeds[0].output()), nil
	}
	var inputs, cases []*block
	for i, f := range feeds {
		tag := newBlock().set("mutation", code("meta flink_source = "+quote(strconv.Itoa(i+1))))
		inputs = append(inputs, f.input.set("processors", []*block{tag}))
		cases = append(cases, newBlock().set("check", code("@flink_source == "+quote(strconv.Itoa(i+1)))).set("output", f.output()))
	}
	return newBlock().
		set("input", newBlock().set("broker", newBlock().set("inputs", inputs))).
		set("output", newBlock().set("switch", newBlock().set("cases", cases))), nil
}
