//go:build integration

package operations

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect/connect/tests/testbed"
)

// hbaseCommand gives a loaded machine time, unless args say otherwise.
func hbaseCommand(t *testing.T, command string, args ...string) outcome {
	return execute(t, nil, connect.Path, append([]string{"hbase", command, "--timeout", "2m"}, args...)...)
}

func writer(t *testing.T, fields string) string {
	return writeFile(t, "job.yaml", `output: {hbase_upsert: {zookeeper_quorum: "${ZOOKEEPER}", `+fields+`}}`)
}

func TestGetAndScanUseThePipelinesKeyLayout(t *testing.T) {
	t.Parallel()
	rows := []string{
		`{"sensor":-7,"at":"2026-02-03T04:05:07Z","price":12.30}`,
		`{"sensor":-7,"at":"2026-02-03T04:05:06Z","price":0.05}`,
	}
	job := writeFile(t, "job.yaml", fmt.Sprintf(`
http: {enabled: false}
input: {file: {paths: [%q]}}
output:
  hbase_upsert:
    zookeeper_quorum: ${ZOOKEEPER}
    table: readings
    create_table: true
    row_key:
      parts: [{field: sensor, type: INT}, {field: at, type: TIMESTAMP(0), reverse: true}]
      salt: {hash: md5, hex_chars: 1, parts: 1}
    families: {f: {price: "DECIMAL(6,2)"}}`, writeFile(t, "in", strings.Join(rows, "\n"))))
	hbaseCommand(t, "check", job).want(t, 0, `warn +table +does not exist, so a run will create it`)
	hbaseCommand(t, "get", job, "1", "0").want(t, 1, "table readings does not exist")
	execute(t, nil, connect.Path, "run", job).want(t, 0)

	assert.Equal(t, outcome{stdout: rows[1] + "\n"}, hbaseCommand(t, "get", job, "-7", "2026-02-03 04:05:06"))
	hbaseCommand(t, "get", job, "7", "2026-02-03 04:05:06").want(t, 3, "has no row")
	hbaseCommand(t, "get", job, "7").want(t, 2, "sensor.*at.*that is 2, and you gave 1")
	hbaseCommand(t, "get", job, "seven", "0").want(t, 2, "row key part 1")
	assert.Equal(t, outcome{stdout: rows[0] + "\n" + rows[1] + "\n"}, hbaseCommand(t, "scan", job))
	assert.Equal(t, outcome{stdout: rows[0] + "\n"}, hbaseCommand(t, "scan", job, "--limit", "1"))
	hbaseCommand(t, "check", job).want(t, 0, `output: a bad message halts its partition.*16 region.*ok +region server +localhost:.*ok +write.*ok +sample +2 rows fit`)
}

func TestCommandsFindNestedComponentsAndResources(t *testing.T) {
	t.Parallel()
	for _, table := range []string{"n1", "n2", "n3", "n4"} {
		require.NoError(t, hbase.Witness.Create(t.Context(), table, []string{"f"}))
		require.NoError(t, hbase.Witness.Put(t.Context(), table, testbed.Cell{Row: "k", Family: "f", Qualifier: "v", Value: table}))
	}
	job := writeFile(t, "job.yaml", `
input:
  broker:
    inputs:
      - hbase_scan: &scan {zookeeper_quorum: "${ZOOKEEPER}", table: n1, row_key: {field: id}, families: &columns {f: {v: STRING}}}
pipeline:
  processors:
    - branch:
        processors:
          - label: join
            hbase_lookup: {zookeeper_quorum: "${ZOOKEEPER}", table: "${JOINED}", stale_reads: true, row_key: {field: id}, families: *columns}
output:
  fallback:
    - hbase_upsert: {zookeeper_quorum: "${ZOOKEEPER}", table: '${! @to }', tables: [n2, n3], row_key: {field: id}, families: {f: {v: STRING}}}
    - resource: spare`)
	resources := writeFile(t, "resources.yaml", `output_resources:
  - label: spare
    hbase_upsert: {zookeeper_quorum: "${ZOOKEEPER}", table: n4, row_key: {field: id}, families: {f: {v: STRING}}}`)
	env := writeFile(t, "env", "JOINED=n2\n")

	hbaseCommand(t, "check", job).want(t, 2, "not set.*JOINED")
	report := hbaseCommand(t, "check", "-e", env, "-r", resources, job).want(t, 0, `hbase_lookup \(join\), table n2`, `\(spare\), table n4`)
	assert.Equal(t, 5, strings.Count(report.stdout, "1 rows fit"))
	const freshReads = "pipeline.processors.0.branch.processors.0.hbase_lookup.stale_reads=false"
	hbaseCommand(t, "check", "-e", env, "-r", resources, "--set", freshReads, job).want(t, 1, `FAIL +plan .*reads column f:v of table n2`)
	hbaseCommand(t, "get", "-e", env, job, "k").want(t, 2, "4 places", "--table n1 --label input.broker.inputs.0", "--table n2 --label join")
	hbaseCommand(t, "scan", "-e", env, "--table", "n9", job).want(t, 2, "no HBase component matches.*--table n3")
	for choice, table := range map[string]string{
		"--table default:n1": "n1", "--label join": "n2", "--table=n3": "n3", "--label spare": "n4",
		"--label join --set pipeline.processors.0.branch.processors.0.hbase_lookup.table=n3": "n3",
	} {
		got := hbaseCommand(t, "get", append([]string{"-e", env, job, "k", "-r", resources}, strings.Fields(choice)...)...)
		assert.Equal(t, outcome{stdout: `{"id":"k","v":"` + table + "\"}\n"}, got, choice)
	}
}

func TestCheckSaysWhatToFix(t *testing.T) {
	t.Parallel()
	require.NoError(t, hbase.Witness.Create(t.Context(), "mixed", []string{"f"}, "m"))
	require.NoError(t, hbase.Witness.Put(t.Context(), "mixed",
		testbed.Cell{Row: "a", Family: "f", Qualifier: "n", Value: "\x00\x00\x00\x01"}, testbed.Cell{Row: "z", Family: "f", Qualifier: "n", Value: "private"}))
	const mixed = "table: mixed, row_key: {field: id}, "
	misfit := writer(t, mixed+"families: {f: {n: INT}}")
	report := hbaseCommand(t, "check", misfit).want(t, 1, `FAIL +sample +1 of 2 rows.*row z .*f:n.*Fix: `)
	assert.NotContains(t, report.stdout, "private")
	assert.Equal(t, `{"id":"a","n":1}`+"\n", hbaseCommand(t, "scan", misfit).want(t, 1, "row z .*1 rows do not fit").stdout)
	hbaseCommand(t, "scan", "--stop-row", "m", misfit).want(t, 0)
	hbaseCommand(t, "get", misfit, "z").want(t, 1, "f:n")

	noFamily := writer(t, mixed+"families: {g: {n: INT}}")
	hbaseCommand(t, "check", noFamily).want(t, 1, `FAIL +families +the table has no family g; its families are f`)
	hbaseCommand(t, "scan", noFamily).want(t, 1, "the table has f")
	hbaseCommand(t, "check", writer(t, mixed+"families: {g: {n: INT}}, create_table: true")).want(t, 0, "a run will add g")
	hbaseCommand(t, "check", writer(t, "table: mxed, row_key: {field: id}, families: {f: {n: INT}}")).want(t, 1, `FAIL +table .*the tables are .*mixed`)
	hbaseCommand(t, "check", writer(t, mixed+"families: {f: {n: INT}}, znode_parent: /other")).want(t, 1, `FAIL +ZooKeeper .*are /hbase`)
	hbaseCommand(t, "check", writer(t, mixed+"families: {f: {n: INT}}, hbase_site: /absent.xml")).want(t, 1, `FAIL +settings .*/absent.xml`)
	hbaseCommand(t, "check", writer(t, mixed+"families: {f: {n: INTEGRAL}}")).want(t, 2, "INTEGRAL")
	hbaseCommand(t, "check", writeFile(t, "job.yaml", "output: {drop: {}}")).want(t, 2, "has no hbase_")
	hbaseCommand(t, "check", writeFile(t, "job.yaml", `{input: {file: {paths: [x]}}, buffer: {memory: {}},
		output: {hbase_upsert: {zookeeper_quorum: "${ZOOKEEPER}", `+mixed+`families: {f: {n: INT}}}}}`)).want(t, 1, `FAIL +plan .*memory.*Fix: Remove the buffer`)
	hbaseCommand(t, "check").want(t, 2, "name a pipeline file")
	hbaseCommand(t, "check", misfit, "--help").want(t, 0, "Exit status")
}

// It silences the region server, so it runs alone.
func TestNoCommandHangsOnADeadCluster(t *testing.T) {
	const rowCount = 20000 // more than the pipe holds, so the scan waits for us
	require.NoError(t, hbase.Witness.Create(t.Context(), "dead", []string{"f"}, "m"))
	cells := []testbed.Cell{{Row: "z", Family: "f", Qualifier: "v", Value: "in the second region"}}
	for row := range rowCount {
		cells = append(cells, testbed.Cell{Row: fmt.Sprint("a", row), Family: "f", Qualifier: "v", Value: "value"})
	}
	require.NoError(t, hbase.Witness.Put(t.Context(), "dead", cells...))
	job := writer(t, "table: dead, row_key: {field: id}, families: {f: {v: STRING}}")

	scan := exec.CommandContext(t.Context(), connect.Path, "hbase", "scan", "--timeout", "6s", job)
	var problem strings.Builder
	scan.Env, scan.Stderr = append(scan.Environ(), "ZOOKEEPER="+hbase.Quorum), &problem
	rows, err := scan.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, scan.Start())
	_, err = bufio.NewReader(rows).ReadString('\n')
	require.NoError(t, err)
	proxy := hbase.RegionServers[0].Proxy
	proxy.SetBlackHole(true)
	defer proxy.Heal()
	go io.Copy(io.Discard, rows) //nolint:errcheck // Wait closes the pipe

	closed, err := bed.Ports(1)
	require.NoError(t, err)
	for _, command := range [][]string{{"check", job}, {"get", job, "k"}, {"scan", job}} {
		hbaseCommand(t, command[0], append(command[1:], "--timeout", "1s")...).want(t, 1, "no (answer|reply)")
		execute(t, []string{fmt.Sprint("ZOOKEEPER=127.0.0.1:", closed[0])}, connect.Path, append([]string{"hbase"}, command...)...).want(t, 1, "ZooKeeper.*refused")
	}
	require.EqualError(t, scan.Wait(), "exit status 1")
	assert.Contains(t, problem.String(), "no progress in 6s")
}
