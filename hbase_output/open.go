package hbaseoutput

import (
	"context"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/hbase"
)

// open waits until the tables are there and the clock is known.
func (f *flusher) open(ctx context.Context) error {
	for _, table := range f.tables {
		if f.createTable {
			if err := table.Create(ctx, f.Families(), splitKeys(f.Schema.Key.Salt())); err != nil {
				return err
			}
		}
		if err := table.Await(ctx, f.Families(), hbase.Forever); err != nil {
			return err
		}
		if f.Expires() && !table.IsDescribed() {
			f.log.Warnf("The descriptor of table %s cannot be read, so it is not known which families keep one version. "+
				"When a cell expires, an older version with a longer life can show again.", table.Name())
		}
	}
	if !f.Stamp.IsZero() {
		return nil
	}
	return f.clock.set(ctx)
}

// splitKeys gives a salted table one region for each first hex digit.
func splitKeys(salt codec.Salt) [][]byte {
	var keys [][]byte
	if salt.HexChars > 0 {
		for _, digit := range []byte("123456789abcdef") {
			keys = append(keys, []byte{digit})
		}
	}
	return keys
}
