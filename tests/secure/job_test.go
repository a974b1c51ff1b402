//go:build integration

package secure

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect/connect/tests/testbed"
)

const (
	rowCount = 200
	// cellMark starts every stored value, so that a log which holds one shows.
	cellMark      = "confidential"
	wrongPassword = "looking-glass"
)

// fields is a part of a pipeline, which is written as JSON.
type fields map[string]any

func (f fields) with(more fields) fields {
	merged := maps.Clone(f)
	maps.Copy(merged, more)
	return merged
}

func login(user string) fields { return fields{"keytab": kdc.Keytab(user), "krb5_conf": kdc.Krb5Conf} }

// viaKerberos reaches the kerberized cluster without its site file.
func viaKerberos(kerberos fields) fields {
	return fields{"zookeeper_quorum": kerberized.Quorum, "kerberos": kerberos, "properties": fields{
		"hbase.master.kerberos.principal": testbed.MasterPrincipal, "hbase.regionserver.kerberos.principal": testbed.RegionServerPrincipal,
	}}
}

func mutualTLS(authority, client *testbed.Certificates) fields {
	return fields{"enabled": true, "root_cas_file": authority.CA, "client_certs": []fields{{"cert_file": client.ClientCert, "key_file": client.ClientKey}}}
}

// A job is one test's table, and the way to its cluster.
type job struct {
	*testing.T
	ctx     context.Context
	cluster *testbed.HBase
	table   string
	fields  fields
	env     map[string]string
}

func newJob(t *testing.T, cluster *testbed.HBase, connection fields) *job {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	table := regexp.MustCompile(`\W`).ReplaceAllString(t.Name(), "_")
	return &job{T: t, ctx: ctx, cluster: cluster, table: table,
		fields: connection.with(fields{"table": table, "row_key": fields{"field": "id"}, "families": fields{"f": fields{"v": "STRING"}}})}
}

func (j *job) createTable() {
	require.NoError(j, j.cluster.Witness.Create(j.ctx, j.table, []string{"f"}))
}

func (j *job) grant(rights string) {
	require.NoError(j, j.cluster.Witness.Grant(j.ctx, testbed.Bob, j.table, rights))
}

// value is long enough for a call to span many SASL and TLS records.
func value(row int) string { return fmt.Sprint(cellMark, row, strings.Repeat("x", 1000)) }

func key(row int) string { return fmt.Sprintf("r%03d", row) }

func message(row int) string { return fmt.Sprintf(`{"id":%q,"v":%q}`, key(row), value(row)) }

func (j *job) file(name string, content []byte) string {
	path := filepath.Join(j.TempDir(), name)
	require.NoError(j, os.WriteFile(path, content, 0o600))
	return path
}

func (j *job) pipelineFile(pipeline fields) string {
	text, err := json.Marshal(pipeline)
	require.NoError(j, err)
	return j.file("job.yaml", text)
}

// command runs the binary, and holds all that it prints against the secrets.
func (j *job) command(args ...string) *testbed.Process {
	process, err := connect.Start(j.env, args...)
	require.NoError(j, err)
	j.Cleanup(func() {
		process.Kill()
		for name, secret := range secrets(j.T) {
			assert.False(j, strings.Contains(process.Log(), secret), "the log holds %s", name)
		}
	})
	return process
}

func secrets(t *testing.T) map[string]string {
	pem, err := os.ReadFile(certificates.ClientKey)
	require.NoError(t, err)
	found := map[string]string{
		"a cell": cellMark, "Kafka's password": testbed.KafkaPassword, "a wrong password": wrongPassword,
		"the TLS key": strings.Split(string(pem), "\n")[10],
	}
	for _, user := range []string{testbed.Alice, testbed.Bob} {
		keys, err := keytab.Load(kdc.Keytab(user))
		require.NoError(t, err)
		for i, entry := range keys.Entries {
			key := entry.Key.KeyValue
			for j, spelled := range []string{string(key), hex.EncodeToString(key), base64.StdEncoding.EncodeToString(key), strings.Trim(fmt.Sprintf("%d", key), "[]")} {
				found[fmt.Sprintf("key %d of %s in spelling %d", i, user, j)] = spelled
			}
		}
	}
	return found
}

func (j *job) run(pipeline fields) *testbed.Process {
	return j.command("run", j.pipelineFile(pipeline.with(fields{"http": fields{"enabled": false}, "logger": fields{"level": "debug"}})))
}

func (j *job) fileInput() fields {
	var lines []byte
	for row := range rowCount {
		lines = append(lines, message(row)+"\n"...)
	}
	return fields{"file": fields{"paths": []string{j.file("rows.jsonl", lines)}}}
}

func (j *job) writer(options fields) fields {
	return fields{"input": j.fileInput(), "output": fields{"hbase_upsert": j.fields.with(options)}}
}

func (j *job) stored() []string {
	cells, err := j.cluster.Witness.Dump(j.ctx, j.table)
	require.NoError(j, err)
	var rows []string
	for _, cell := range cells {
		rows = append(rows, cell.Row+"="+cell.Value)
	}
	return rows
}

func (j *job) requireStored(count int) {
	var want []string
	for row := range count {
		want = append(want, key(row)+"="+value(row))
	}
	require.Equal(j, want, j.stored())
}

// startReading scans the table and looks each row up again. verify waits for the end and checks the output.
func (j *job) startReading() (process *testbed.Process, verify func()) {
	out := j.file("out.jsonl", nil)
	process = j.run(fields{
		"input":    fields{"hbase_scan": j.fields},
		"pipeline": fields{"processors": []fields{{"hbase_lookup": j.fields.with(fields{"target": "again"})}}},
		"output":   fields{"file": fields{"path": out, "codec": "lines"}},
	})
	return process, func() {
		require.NoError(j, process.Succeed(j.ctx))
		var want []string
		for row := range rowCount {
			want = append(want, fmt.Sprintf(`{"id":%q,"v":%[2]q,"again":{"v":%[2]q}}`, key(row), value(row)))
		}
		got, err := os.ReadFile(out)
		require.NoError(j, err)
		require.ElementsMatch(j, want, strings.Fields(string(got)))
	}
}

// writeLookUpAndScan creates the table too, so that it needs the master as well as the region server.
func (j *job) writeLookUpAndScan() {
	require.NoError(j, j.run(j.writer(fields{"create_table": true})).Succeed(j.ctx))
	j.requireStored(rowCount)
	_, verify := j.startReading()
	verify()
}

// requireRefused wants a writer to say why it cannot connect, and never to get as far as making its table.
func (j *job) requireRefused(cause string) {
	process := j.run(j.writer(fields{"create_table": true}))
	require.NoError(j, process.WaitLog(j.ctx, cause))
	_, err := j.cluster.Witness.Dump(j.ctx, j.table)
	require.ErrorContains(j, err, "TableNotFound")
}

// check returns the report of hbase check, with single spaces.
func (j *job) check(pipeline fields, wantStatus int) string {
	process := j.command("hbase", "check", "--timeout", "2m", j.pipelineFile(pipeline))
	status, err := process.Wait(j.ctx)
	require.NoError(j, err)
	j.Log(process.Log())
	require.Equal(j, wantStatus, status)
	return strings.Join(strings.Fields(process.Log()), " ")
}
