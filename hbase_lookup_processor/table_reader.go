package hbaselookup

import (
	"context"
	"fmt"
	"slices"

	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/keysort"
)

// A tableReader is the finder that asks HBase every time.
type tableReader struct {
	settings *settings
	table    *hbase.Table
	families []hbase.Family
}

func (t *tableReader) find(ctx context.Context, keys *keyList, wanted []int32, results []result) {
	groups := keysort.Sort(wanted, keys.at)
	distinct := make([][]byte, groups.Len())
	for g := range distinct {
		distinct[g] = keys.at(groups.At(g)[0])
	}
	for g, found := range t.get(ctx, distinct) {
		share(results, groups.At(g), found)
	}
}

func share(results []result, messages []int32, found result) {
	for _, i := range messages {
		results[i] = found
	}
}

// get takes sorted, distinct keys.
func (t *tableReader) get(ctx context.Context, keys [][]byte) []result {
	results := make([]result, len(keys))
	t.table.Get(ctx, hbase.Lookup{Keys: keys, Families: t.families, Limit: t.settings.maxRetries, Done: func(key int, row hbase.Row, err error) {
		if results[key].err = err; row.Exists() {
			results[key] = t.render(row)
		}
	}})
	return results
}

func (t *tableReader) render(row hbase.Row) result {
	var buf [512]byte
	rendered, _, err := t.settings.renderer.Append(buf[:0], row)
	if err != nil {
		return result{err: fmt.Errorf("table %s: %w", t.table.Name(), err)}
	}
	return result{row: slices.Clip(slices.Clone(rendered))}
}
