package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/config"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/schema"
)

// passingRetries rides out a region's move, and yet reports a dead cluster within a second or two.
const passingRetries = 6

// A target is one table of one component.
type target struct {
	config.Use
	pipeline          []byte // the whole configuration that it is part of
	table             hbase.TableName
	kind, label, path string
}

func (t target) name() string { return cmp.Or(t.label, t.path) }

func narrow(targets []target, table, label string) ([]target, error) {
	name, _ := hbase.ParseTableName(table) // an invalid name matches nothing
	left := slices.DeleteFunc(slices.Clone(targets), func(t target) bool {
		return table != "" && t.table != name || label != "" && t.label != label && t.path != label
	})
	if len(left) == 0 {
		return nil, fmt.Errorf("no HBase component matches; the choices are:%s", listChoices(targets))
	}
	return left, nil
}

func onlyOne(targets []target) (target, error) {
	if len(targets) > 1 {
		return target{}, usageFaultf("the pipeline uses HBase in %d places; choose one by its table, its label or both:%s", len(targets), listChoices(targets))
	}
	return targets[0], nil
}

func listChoices(targets []target) (list string) {
	for _, t := range targets {
		list += fmt.Sprintf("\n  --%s %s --%s %s  (%s)", flagTable, t.table, flagLabel, t.name(), t.kind)
	}
	return list
}

// clientConfig keeps the client's own timeouts under --timeout, because their errors name the silent server.
func (t target) clientConfig(c *cli.Context) (hbase.Config, error) {
	warnings := slog.NewTextHandler(c.App.ErrWriter, &slog.HandlerOptions{Level: slog.LevelWarn})
	connection, err := config.ParseConnection(t.Conf, service.NewLoggerFromSlog(slog.New(warnings)))
	if err != nil {
		return hbase.Config{}, err
	}
	settings, err := connection.ClientConfig()
	limit := c.Duration(flagTimeout) * 2 / 3
	settings.DialTimeout, settings.CallTimeout = min(settings.DialTimeout, limit), min(settings.CallTimeout, limit)
	return settings, err
}

// renderer shows a row as hbase_scan would. An output's fields say where values come from, so a total, which is not
// its field's value, goes under its qualifier, and if two columns share a field, each goes under family and qualifier.
func (t target) renderer() (*schema.Renderer, error) {
	shown := *t.Schema
	shown.Columns = slices.Clone(shown.Columns)
	for i, column := range shown.Columns {
		if column.Aggregate != schema.Plain {
			shown.Columns[i].Target = codec.Path{string(column.Qualifier)}
		}
	}
	if renderer, err := schema.NewRenderer(&shown, schema.Stored); err == nil {
		return renderer, nil
	}
	for i, column := range shown.Columns {
		if shown.Columns[i].Target = (codec.Path{string(column.Family)}); !column.Dynamic {
			shown.Columns[i].Target = append(shown.Columns[i].Target, string(column.Qualifier))
		}
	}
	return schema.NewRenderer(&shown, schema.Stored)
}

// A rowReader is a target with its client.
type rowReader struct {
	*hbase.Client
	settings hbase.Config
	table    *hbase.Table
	renderer *schema.Renderer
	columns  []hbase.Family
}

func (t target) open(c *cli.Context, observer hbase.Observer) (*rowReader, error) {
	renderer, err := t.renderer()
	if err != nil {
		return nil, usageFault{err}
	}
	settings, err := t.clientConfig(c)
	if err != nil {
		return nil, usageFault{err}
	}
	client := hbase.NewClient(settings, observer)
	return &rowReader{client, settings, client.Table(t.table), renderer, schema.Projection(t.Schema.Columns)}, nil
}

// appendLine returns dst unchanged if the row does not fit the schema.
func (r *rowReader) appendLine(dst []byte, row hbase.Row) ([]byte, error) {
	dst, _, err := r.renderer.Append(dst, row)
	if err != nil {
		return dst, fmt.Errorf("row %.200s does not fit the schema: %w", hbase.FormatKey(row.Key), err)
	}
	return append(dst, '\n'), nil
}

// quiet drops the client's log lines, since these commands report the error that ends a step.
type quiet struct{}

func (quiet) Infof(string, ...any)         {}
func (quiet) Warnf(string, ...any)         {}
func (quiet) Errorf(string, ...any)        {}
func (quiet) Called(string, time.Duration) {}
func (quiet) Retried(string)               {}
