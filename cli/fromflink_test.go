package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"
)

func TestFromFlink(t *testing.T) {
	const table = "CREATE TABLE t (k STRING, f ROW<v INT>) WITH ('connector' = 'hbase-2.2', 'table-name' = 't');\n"
	path := filepath.Join(t.TempDir(), "job.sql")
	require.NoError(t, os.WriteFile(path, []byte(table+"SELECT f(k) FROM t"), 0o600))

	for name, c := range map[string]struct {
		args           []string
		stdin          string
		status         int
		stdout, stderr string
	}{
		"standard input": {args: []string{"-"}, stdin: table, stdout: "hbase_upsert:", stderr: "set HBASE_SITE"},
		"help":           {args: []string{"--help"}, stdout: "Exit status:"},
		"unsupported":    {args: []string{path}, status: 1, stderr: path + ":2: function F is not supported"},
		"empty":          {args: []string{"-"}, status: 1, stderr: "no INSERT, SELECT or HBase table"},
		"too large":      {args: []string{"-"}, stdin: strings.Repeat(" ", 2<<20), status: 1, stderr: "limit of 1 MiB"},
		"no file":        {status: 2, stderr: "takes one SQL file"},
		"missing file":   {args: []string{path + "x"}, status: 2, stderr: "no such file"},
		"unknown flag":   {args: []string{"--nope", path}, status: 2, stderr: "nope"},
	} {
		t.Run(name, func(t *testing.T) {
			var stdout, stderr strings.Builder
			app := &cli.App{
				Commands: []*cli.Command{fromFlinkCommand()}, Reader: strings.NewReader(c.stdin), Writer: &stdout, ErrWriter: &stderr,
				ExitErrHandler: func(*cli.Context, error) {},
			}
			err := app.Run(append([]string{"connect", "from-flink"}, c.args...))
			if c.status == 0 {
				require.NoError(t, err)
			} else {
				exit, ok := errors.AsType[cli.ExitCoder](err)
				require.True(t, ok, err)
				assert.Equal(t, c.status, exit.ExitCode())
				assert.Empty(t, stdout.String())
				stderr.WriteString(err.Error())
			}
			assert.Contains(t, stdout.String(), c.stdout)
			assert.Contains(t, stderr.String(), c.stderr)
		})
	}
}
