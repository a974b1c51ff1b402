package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/schema"
)

func getCommand() *cli.Command {
	return withPipeline(&cli.Command{
		Name:      "get",
		Usage:     "Print one row as JSON",
		ArgsUsage: "job.yaml KEY...",
		Description: `Give one argument for each part of row_key, written as in a message: times as text, bytes as base64. The
salt, separators and reversal are applied for you. If the pipeline uses HBase in several places, choose one with
--table or --label.

  connect hbase get job.yaml o1042
  connect hbase get --table crm:events job.yaml c17 '2026-02-03 04:05:06'

Exit status:
  0  the row was printed
  1  HBase could not be read, or the row does not fit the schema
  2  the arguments or the pipeline file are wrong
  3  there is no such row, or it has none of the declared columns`,
	}, get)
}

func get(c *cli.Context, targets []target, parts []string) error {
	t, err := onlyOne(targets)
	if err != nil {
		return err
	}
	key, err := buildKey(t.Schema, parts)
	if err != nil {
		return usageFault{err}
	}
	reader, err := t.open(c, quiet{})
	if err != nil {
		return err
	}
	defer reader.Close()
	var line []byte
	err = within(c, func(ctx context.Context) (err error) {
		done := func(_ int, row hbase.Row, failure error) {
			if err = failure; err == nil && row.Exists() {
				line, err = reader.appendLine(nil, row)
			}
		}
		reader.table.Get(ctx, hbase.Lookup{Keys: [][]byte{key}, Families: reader.columns, Limit: passingRetries, Done: done})
		return err
	})
	if err != nil {
		return err
	}
	if line == nil {
		return cli.Exit(fmt.Sprintf("table %s has no row %s with any of the declared columns", t.table, hbase.FormatKey(key)), statusNoRow)
	}
	_, err = c.App.Writer.Write(line)
	return err
}

func buildKey(s *schema.Schema, parts []string) ([]byte, error) {
	if len(parts) != len(s.KeySources) {
		var names []string
		for _, source := range s.KeySources {
			names = append(names, source.String())
		}
		return nil, fmt.Errorf("give one argument for each part of the row key (%s): that is %d, and you gave %d",
			strings.Join(names, "; "), len(names), len(parts))
	}
	values := make([]codec.Value, len(parts))
	for i, part := range parts {
		values[i] = codec.Value{Form: codec.Text, Data: []byte(part)}
	}
	return s.Key.Append(nil, values)
}
