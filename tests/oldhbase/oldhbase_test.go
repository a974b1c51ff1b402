//go:build integration

package oldhbase

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/connect/connect/tests/testbed"
	"github.com/connect/connect/tests/workload"
)

const customerCount, orderCount = 200, 2000

// totals numbers the orders by their time, which rises.
const totals = `
input: {file: {paths: ["${IN}"]}}
output:
  hbase_upsert:
    zookeeper_quorum: ${ZOOKEEPER}
    table: crm:totals
    create_table: true
    row_key: {field: customer_id}
    families: {s: {items: {type: BIGINT, aggregate: sum, field: quantity}}}
    position:
      column: s:position
      source: {mapping: 'root = "${SOURCE}"'}
      sequence: {mapping: 'root = this.order_ts.ts_parse("2006-01-02 15:04:05.000").ts_unix_milli()'}`

type record struct {
	OrderID    string `json:"order_id"`
	CustomerID string `json:"customer_id"`
	Tier       string
	Quantity   uint64
}

// save writes JSON lines to a file, and returns them parsed as well.
func save(t *testing.T, messages iter.Seq2[[]byte, []byte]) (path string, records []record) {
	var lines []byte
	for _, message := range messages {
		var r record
		require.NoError(t, json.Unmarshal(message, &r))
		records, lines = append(records, r), append(append(lines, message...), '\n')
	}
	path = filepath.Join(t.TempDir(), "records.jsonl")
	require.NoError(t, os.WriteFile(path, lines, 0o600))
	return path, records
}

func TestOldHBase(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Minute)
	defer cancel()
	bed, err := testbed.New()
	require.NoError(t, err)
	defer bed.Close()
	var connect *testbed.Connect
	var building errgroup.Group
	building.Go(func() (err error) {
		connect, err = bed.BuildConnect(ctx, testbed.Race())
		return err
	})
	hbase, err := bed.StartHBase(ctx, testbed.HBaseOptions{Version: testbed.OldHBase, SessionTimeout: time.Minute})
	require.NoError(t, err)
	require.NoError(t, building.Wait())

	customerFile, customers := save(t, workload.Customers(customerCount, 1))
	orderFile, orders := save(t, workload.Orders(customerCount, orderCount, 1))
	env := map[string]string{"ZOOKEEPER": hbase.Quorum, "ORDERS": orderFile, "IN": orderFile}
	finish := func(process *testbed.Process, err error) *testbed.Process {
		require.NoError(t, err)
		require.NoError(t, process.Succeed(ctx))
		return process
	}
	column := func(table, qualifier string) map[string]string {
		cells, err := hbase.Witness.Dump(ctx, table)
		require.NoError(t, err)
		byRow := map[string]string{}
		for _, cell := range cells {
			if cell.Qualifier == qualifier {
				byRow[cell.Row] = cell.Value
			}
		}
		return byRow
	}

	const customerTable = `zookeeper_quorum: "${ZOOKEEPER}", table: "crm:customers", row_key: {field: customer_id},
  families: {info: {tier: STRING}, limits: {credit_limit: "DECIMAL(12,2)"}}`
	finish(connect.RunYAML(fmt.Sprintf(`{input: {file: {paths: [%q]}}, output: {hbase_upsert: {create_table: true, %s}}}`, customerFile, customerTable), env))
	tiers := map[string]string{}
	var rows []string
	for _, c := range customers {
		tiers[c.CustomerID], rows = c.Tier, append(rows, c.CustomerID+"="+c.Tier)
	}
	require.Equal(t, tiers, column("crm:customers", "tier"), "create_table and write")

	scan := finish(connect.RunYAML(`{logger: {level: warn}, input: {hbase_scan: {`+customerTable+
		`}}, output: {stdout: {}, processors: [{mapping: 'root = this.customer_id + "=" + this.tier'}]}}`, env))
	assert.ElementsMatch(t, rows, strings.Fields(scan.Log()), "scan")

	require.NoError(t, hbase.Witness.Create(ctx, "crm:orders", []string{"o"}, workload.OrderSplits...))
	mainJob := filepath.Join(connect.Root, "examples", "custom_build", "enrich_file.yaml")
	finish(connect.Start(env, "hbase", "check", "--timeout", "2m", mainJob))
	finish(connect.RunFile(mainJob, env))
	orderTiers, items := map[string]string{}, map[string]uint64{}
	for _, o := range orders {
		if orderTiers[o.OrderID] = tiers[o.CustomerID]; orderTiers[o.OrderID] == "" {
			orderTiers[o.OrderID] = "null"
		}
		items[o.CustomerID] += o.Quantity
	}
	assert.Equal(t, orderTiers, column("crm:orders", "tier"), "lookup and write")

	// Two sources race for the same rows, which only a condition that the server honours keeps exact. The third run is a replay.
	env["SOURCE"] = "a"
	first, err := connect.RunYAML(totals, env)
	env["SOURCE"] = "b"
	finish(connect.RunYAML(totals, env))
	finish(first, err)
	finish(connect.RunYAML(totals, env))
	want := map[string]string{}
	for customer, sum := range items {
		want[customer] = string(binary.BigEndian.AppendUint64(nil, 2*sum))
	}
	assert.Equal(t, want, column("crm:totals", "items"), "totals")
}
