package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/connect/connect/internal/hbase"
)

const (
	flagLimit    = "limit"
	flagPrefix   = "prefix"
	flagStartRow = "start-row"
	flagStopRow  = "stop-row"

	shownMisfits = 10
)

func scanCommand() *cli.Command {
	return withPipeline(&cli.Command{
		Name:      "scan",
		Usage:     "Print a table as JSON lines",
		ArgsUsage: "job.yaml",
		Description: `Prints the rows in key order, with a progress bar if standard error is a terminal. The range of an hbase_scan
input applies unless an option replaces it. Keys in options are the stored bytes, salt included, with \xNN for any
byte. If the pipeline uses HBase in several places, choose one with --table or --label.

  connect hbase scan --limit 10 job.yaml
  connect hbase scan --table crm:orders job.yaml > orders.jsonl

Exit status:
  0  every row was printed
  1  the scan stopped short, or rows that do not fit the schema were left out
  2  the arguments or the pipeline file are wrong`,
		Flags: []cli.Flag{
			&cli.IntFlag{Name: flagLimit, Usage: "stop after `N` rows", DefaultText: "no limit"},
			&cli.StringFlag{Name: flagPrefix, Usage: "only keys that start with `KEY`"},
			&cli.StringFlag{Name: flagStartRow, Usage: "start at `KEY`"},
			&cli.StringFlag{Name: flagStopRow, Usage: "stop before `KEY`"},
		},
	}, scan)
}

func scan(c *cli.Context, targets []target, _ []string) error {
	t, err := onlyOne(targets)
	if err != nil {
		return err
	}
	rows, err := chooseRows(c, t.Rows)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(c.Context)
	defer cancel()
	stall := &stall{patience: c.Duration(flagTimeout), giveUp: cancel}
	reader, err := t.open(c, stall)
	if err != nil {
		return err
	}
	defer reader.Close()
	var regions []hbase.Location
	if err := within(c, func(ctx context.Context) (err error) {
		if regions, err = reader.table.Locations(ctx, passingRetries); err != nil {
			return err
		}
		// A missing family or right would be retried until the timeout.
		if err = reader.table.ProbeRead(ctx, rows.Start, reader.columns); hbase.NeedsOperator(err) {
			return err
		}
		return nil
	}); err != nil {
		return err
	}
	rows.Families = reader.columns
	stall.progressed()

	out := startProgress(c.App.Writer, c.App.ErrWriter, regions, rows)
	misfits := 0
	var line []byte
	err = reader.table.Scan(ctx, rows, hbase.Forever, func(row hbase.Row) error {
		stall.progressed()
		var misfit error
		if line, misfit = reader.appendLine(line[:0], row); misfit != nil {
			if misfits++; misfits <= shownMisfits {
				out.warn(misfit)
			}
		}
		return out.print(row.Key, line)
	})
	if _, cause := reader.Trouble(); ctx.Err() != nil && err != nil {
		err = fmt.Errorf("no progress in %s (--%s): %w", c.Duration(flagTimeout), flagTimeout, cmp.Or(cause, err))
	}
	if misfits > 0 {
		err = errors.Join(err, fmt.Errorf("%d rows do not fit the schema, and were left out", misfits))
	}
	return cmp.Or(out.finish(err == nil), err)
}

func chooseRows(c *cli.Context, rows hbase.Scan) (hbase.Scan, error) {
	if c.IsSet(flagPrefix) || c.IsSet(flagStartRow) || c.IsSet(flagStopRow) {
		rows.Start, rows.Stop = hbase.ParseKey(c.String(flagStartRow)), hbase.ParseKey(c.String(flagStopRow))
		if len(rows.Stop) > 0 && bytes.Compare(rows.Start, rows.Stop) >= 0 {
			return rows, usageFaultf("--%s must come after --%s, since it is the first key not read", flagStopRow, flagStartRow)
		}
		rows = rows.WithPrefix(hbase.ParseKey(c.String(flagPrefix)))
	}
	if c.IsSet(flagLimit) {
		if rows.Limit = c.Int(flagLimit); rows.Limit < 1 {
			return rows, usageFaultf("--%s must be at least 1", flagLimit)
		}
	}
	return rows, nil
}

// A stall gives up on a scan that has been retrying for too long without a row. A scan can rightly take any time, and
// wait any time for whoever reads its output. Only the scanning goroutine calls it.
type stall struct {
	quiet
	patience time.Duration
	giveUp   func()
	timer    *time.Timer // nil while the scan is making progress
}

func (s *stall) Retried(string) {
	if s.timer == nil {
		s.timer = time.AfterFunc(s.patience, s.giveUp)
	}
}

func (s *stall) progressed() {
	if s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
}
