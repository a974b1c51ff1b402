package kafka

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect/connect/internal/fields"
)

const (
	fieldTopics        = "topics"
	fieldRegexpTopics  = "regexp_topics"
	fieldTopicsInclude = "regexp_topics_include"
	fieldTopicsExclude = "regexp_topics_exclude"

	// noOffset stands for an offset that is not known or not given.
	noOffset = -1
)

var topicPattern = regexp.MustCompile(`^([\w.-]+)(?::(\d{1,5})(?:-(\d{1,5}))?(?::(\d{1,18}))?)?$`)

func topicFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringListField(fieldTopics).Optional().Example([]string{"orders"}).
			Description("The topics. An item may hold several, separated by commas. Without a group, `t:0`, `t:0-10` and `t:0:offset` name partitions."),
		service.NewStringListField(fieldTopicsInclude).Optional().Advanced().Description("Patterns of topics to read, instead of `topics`."),
		service.NewStringListField(fieldTopicsExclude).Optional().Advanced().Description("Patterns of topics to leave out of those."),
		service.NewBoolField(fieldRegexpTopics).Default(false).Deprecated().Description("Reads `topics` as patterns."),
	}
}

type topicPartition struct {
	topic string
	index int32
}

// A topicSelection has whole topics by name, or by pattern, or else single partitions.
type topicSelection struct {
	names            []string
	include, exclude []*regexp.Regexp
	partitions       map[topicPartition]int64 // to the first offset, or noOffset
}

func parseTopics(f *fields.Reader) topicSelection {
	s := topicSelection{partitions: map[topicPartition]int64{}}
	items, include := f.Strings(fieldTopics), f.Strings(fieldTopicsInclude)
	if f.Bool(fieldRegexpTopics) {
		items, include = nil, append(include, items...)
	}
	compile := func(field string, patterns []string) (compiled []*regexp.Regexp) {
		for _, pattern := range patterns {
			re, err := regexp.Compile(pattern)
			f.Check([]string{field}, err)
			compiled = append(compiled, re)
		}
		return compiled
	}
	s.include, s.exclude = compile(fieldTopicsInclude, include), compile(fieldTopicsExclude, f.Strings(fieldTopicsExclude))
	for item := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(items, " "), ",", " ")) {
		f.Check([]string{fieldTopics}, s.add(item))
	}
	if min(len(s.names), 1)+min(len(s.include), 1)+min(len(s.partitions), 1) != 1 {
		f.Failf([]string{fieldTopics}, "give whole topics, or single partitions, or %s: exactly one of the three", fieldTopicsInclude)
	} else if len(s.exclude) > 0 && len(s.include) == 0 {
		f.Failf([]string{fieldTopicsExclude}, "needs %s", fieldTopicsInclude)
	}
	return s
}

func (s *topicSelection) add(item string) error {
	match := topicPattern.FindStringSubmatch(item)
	if match == nil {
		return fmt.Errorf("%q is not a topic, topic:partition, topic:first-last or topic:partition:offset", item)
	}
	number := func(digits string, unset int64) int64 {
		if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
			return n
		}
		return unset
	}
	first := number(match[2], -1)
	if first < 0 {
		s.names = append(s.names, item)
		return nil
	}
	for index := first; index <= number(match[3], first); index++ {
		s.partitions[topicPartition{match[1], int32(index)}] = number(match[4], noOffset)
	}
	return nil
}

// named lists the topics that must exist. It is empty for patterns.
func (s *topicSelection) named() []string {
	names := slices.Clone(s.names)
	for p := range s.partitions {
		names = append(names, p.topic)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s *topicSelection) matches(topic string) bool {
	matches := func(re *regexp.Regexp) bool { return re.MatchString(topic) }
	return slices.Contains(s.named(), topic) || slices.ContainsFunc(s.include, matches) && !slices.ContainsFunc(s.exclude, matches)
}

func (s *topicSelection) opts(start kgo.Offset) []kgo.Opt {
	patterns := func(compiled []*regexp.Regexp) (texts []string) {
		for _, re := range compiled {
			texts = append(texts, re.String())
		}
		return texts
	}
	switch {
	case len(s.names) > 0:
		return []kgo.Opt{kgo.ConsumeTopics(s.names...)}
	case len(s.include) > 0:
		return []kgo.Opt{kgo.ConsumeRegex(), kgo.ConsumeTopics(patterns(s.include)...), kgo.ConsumeExcludeTopics(patterns(s.exclude)...)}
	}
	offsets := byTopic[kgo.Offset]{}
	for p, first := range s.partitions {
		if offsets.set(p, start); first != noOffset {
			offsets.set(p, kgo.NewOffset().At(first))
		}
	}
	return []kgo.Opt{kgo.ConsumePartitions(offsets)}
}

// byTopic is how the Kafka client takes a value for each partition.
type byTopic[V any] map[string]map[int32]V

func (m byTopic[V]) set(p topicPartition, v V) {
	if m[p.topic] == nil {
		m[p.topic] = map[int32]V{}
	}
	m[p.topic][p.index] = v
}
