package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/connect/connect/internal/hbase"
)

const (
	sampledRegions = 20
	sampledMisfits = 3
)

// sample decodes the first rows of regions from all over the table.
func (k *checker) sample(ctx context.Context) (string, error) {
	wanted := int(min(k.c.Uint(flagSample), 1<<30))
	pieces := min(len(k.regions), sampledRegions, wanted)
	seen := make([]bool, len(k.Schema.Columns))
	var rows, misfits int
	var examples []error
	var line []byte
	visit := func(row hbase.Row) (err error) {
		rows++
		for cell := range row.Cells() {
			if i, declared := k.Schema.Find(cell.Family, cell.Qualifier); declared {
				seen[i] = true
			}
		}
		if line, err = k.reader.appendLine(line[:0], row); err != nil {
			if misfits++; misfits <= sampledMisfits {
				examples = append(examples, err)
			}
		}
		return nil
	}
	for i := range pieces {
		region := k.regions[i*len(k.regions)/pieces]
		scan := hbase.Scan{Start: region.Start, Stop: region.End, Families: k.reader.columns, Limit: (wanted - rows) / (pieces - i)}
		if err := k.reader.table.Scan(ctx, scan, passingRetries, visit); err != nil && misfits == 0 {
			return "", warningf("stopped after %d rows: %w", rows, err)
		}
	}

	var unseen []string
	for i := range k.Schema.Columns {
		if column := &k.Schema.Columns[i]; !seen[i] && !column.Dynamic {
			unseen = append(unseen, column.String())
		}
	}
	switch {
	case misfits > 0:
		return "", fmt.Errorf("%d of %d rows do not fit, such as:\n%w", misfits, rows, errors.Join(examples...))
	case rows == 0 && k.Writes:
		return "no row has the declared columns yet", nil
	case rows == 0:
		return "", warningf("no row has any of the declared columns; if the table is not empty, check their spelling")
	case len(unseen) > 0 && !k.Writes:
		return "", warningf("%d rows fit, but none has %s; check the spelling", rows, strings.Join(unseen, ", "))
	}
	return fmt.Sprintf("%d rows fit the declared types", rows), nil
}
