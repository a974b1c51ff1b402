//go:build integration

package secure

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect/connect/tests/testbed"
)

// asBob gives a user with no rights a table.
func asBob(t *testing.T) *job {
	t.Parallel()
	j := newJob(t, kerberized, viaKerberos(login(testbed.Bob)))
	j.createTable()
	return j
}

func (j *job) requireBlocked(process *testbed.Process, action string) {
	require.NoError(j, process.WaitLog(j.ctx, "action="+action))
	assert.Regexp(j, fmt.Sprintf(`level=error .*Blocked .*table %s as user \\"bob@%s\\".*action=%s`, j.table, testbed.Realm, action), process.Log())
	require.True(j, process.Running())
}

func TestDeniedWriteBlocksUntilGrantedOnTheTableAlone(t *testing.T) {
	j := asBob(t)
	process := j.run(j.writer(nil))
	j.requireBlocked(process, "WRITE")
	require.Empty(t, j.stored())
	j.grant("RW")
	require.NoError(t, process.Succeed(j.ctx))
	j.requireStored(rowCount)
	_, verify := j.startReading()
	verify()
}

func TestWriteOnlyUserRunsWithTheLocalClockAndCannotRead(t *testing.T) {
	j := asBob(t)
	rejected := filepath.Join(t.TempDir(), "rejected")
	process := j.run(j.writer(fields{"clock": "local", "dead_letter": fields{"file": fields{"path": rejected}}}))
	j.requireBlocked(process, "WRITE")
	j.grant("W")
	require.NoError(t, process.Succeed(j.ctx))
	j.requireStored(rowCount)
	assert.NoFileExists(t, rejected)

	require.NoError(t, j.run(j.writer(nil)).WaitLog(j.ctx, "`clock: local` skips"))
	process, verify := j.startReading()
	j.requireBlocked(process, "READ")
	j.grant("R")
	verify()
}

func TestCheckTellsWhichRightIsMissingAndStoresNothing(t *testing.T) {
	j := asBob(t)
	report := j.check(j.writer(nil), 1)
	assert.Contains(t, report, "ok login as bob@"+testbed.Realm)
	assert.Regexp(t, `FAIL read .* FAIL write .*grant 'bob', 'RW', '`+j.table, report)

	j.grant("R")
	assert.Regexp(t, `ok read .* FAIL write `, j.check(j.writer(nil), 1))
	j.check(fields{"input": fields{"hbase_scan": j.fields}}, 0)

	j.grant("W")
	assert.Regexp(t, `FAIL read .* ok write `, j.check(j.writer(nil), 1))
	assert.Regexp(t, `warn read .* ok write `, j.check(j.writer(fields{"clock": "local"}), 0))

	j.grant("RW")
	assert.Regexp(t, `ok read .* ok write .* ok sample `, j.check(j.writer(nil), 0))
	require.Empty(t, j.traces())

	// A run with no messages leaves only its clock's delete marker, which no ordinary read would show.
	idle := j.writer(nil).with(fields{"input": fields{"generate": fields{"mapping": "root = deleted()", "interval": "1h"}}})
	require.NoError(t, j.run(idle).WaitLog(j.ctx, "Output type hbase_upsert is now active"))
	require.NotEmpty(t, j.traces())
}

func TestCheckAcceptsRightsOnTheFamiliesAlone(t *testing.T) {
	j := asBob(t)
	require.NoError(t, kerberized.Witness.GrantFamily(j.ctx, testbed.Bob, j.table, "f", "R"))
	assert.Regexp(t, `ok read .* FAIL write `, j.check(j.writer(nil), 1))
	require.NoError(t, kerberized.Witness.GrantFamily(j.ctx, testbed.Bob, j.table, "f", "RW"))
	j.check(j.writer(nil), 0)
	require.Empty(t, j.traces())
	require.NoError(t, j.run(j.writer(nil)).Succeed(j.ctx))
	j.requireStored(rowCount)
}

// traces flushes the table and lists its store files. Any cell or delete marker makes one.
func (j *job) traces() []string {
	require.NoError(j, j.cluster.Witness.Flush(j.ctx, j.table))
	files, err := fs.Glob(os.DirFS(j.cluster.ConfDir), strings.Join([]string{"data/data/default", j.table, "*/f/*"}, "/"))
	require.NoError(j, err)
	return files
}
