package plan

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPlanSkipsOnlyWhatNothingCanNotice(t *testing.T) {
	const kafka, lookup, upsert = `{label: in, redpanda: {topics: [t]}}`, `{hbase_lookup: {table: t}}`, `{hbase_upsert: {table: t}}`
	for _, c := range []struct {
		input, processors, output string
		want                      Plan
	}{
		{kafka, lookup, upsert, Plan{NoMetadata: true, Joins: true, Gated: true, Rebatch: true}},
		{kafka, ``, `{hbase_upsert: {row_key: {metadata: kafka_key}}}`, Plan{Gated: true, Rebatch: true}},
		{kafka, ``, `{hbase_upsert: {table: "${! @kafka_topic }"}}`, Plan{Gated: true, Rebatch: true}},
		{kafka, ``, `{hbase_upsert: {dead_letter: {stdout: {}}}}`, Plan{Gated: true, Rebatch: true}},
		{kafka, `{changelog: {}}`, upsert, Plan{NoMetadata: true, KeepKey: true, Gated: true, Rebatch: true}},
		{kafka, `{split: {}}`, upsert, Plan{}},
		{kafka, ``, `{hbase_upsert: {}, processors: [{split: {}}]}`, Plan{}},
		{kafka, ``, `{fallback: [{hbase_upsert: {}}]}`, Plan{}},
		{`{redpanda: {}, processors: [{split: {}}]}`, ``, upsert, Plan{Rebatch: true}},
		{`{file: {}}`, lookup, `{redpanda: {batching: {count: 9}}}`, Plan{Rebatch: true, BatchFile: true}},
		{`{file: {}}`, lookup, `{redpanda: {batching: {count: 9, processors: [{archive: {}}]}}}`, Plan{}},
		{`{file: {}}`, `{mapping: 'from "other.blobl"'}`, upsert, Plan{}},
		{`{read_until: {input: {file: {}}}}`, ``, upsert, Plan{Rebatch: true}},
		{`{stdin: {}}`, lookup, `{stdout: {}}`, Plan{Rebatch: true, Gather: true}},
		{`{stdin: {}}`, lookup + `, {mapping: root = batch_index()}`, `{stdout: {}}`, Plan{}},
		{`{stdin: {}}`, lookup + `, {archive: {}}`, `{stdout: {}}`, Plan{}},
	} {
		config := fmt.Sprintf("{input: %s, pipeline: {processors: [%s]}, output: %s}", c.input, c.processors, c.output)
		assert.Equal(t, c.want, Of([]byte(config)), config)
	}
	assert.Zero(t, Of([]byte("{input: "+kafka+", buffer: {memory: {}}, output: "+upsert+"}")))
}
