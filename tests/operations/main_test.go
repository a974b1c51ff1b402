//go:build integration

package operations

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/connect/connect/tests/testbed"
)

const patience = 5 * time.Minute

var (
	bed     *testbed.Bed
	connect *testbed.Connect
	hbase   *testbed.HBase
	kafka   *testbed.Kafka
)

func TestMain(m *testing.M) {
	var err error
	if bed, err = testbed.New(); err == nil {
		defer bed.Close()
		err = start()
	}
	if err != nil {
		panic(fmt.Errorf("starting the servers: %w", err))
	}
	m.Run()
}

func start() error {
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Minute)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		connect, err = bed.BuildConnect(ctx, testbed.Race())
		return err
	})
	group.Go(func() (err error) {
		hbase, err = bed.StartHBase(ctx, testbed.HBaseOptions{Proxied: true, SessionTimeout: time.Minute})
		return err
	})
	group.Go(func() (err error) {
		kafka, err = bed.StartKafka(ctx, testbed.KafkaOptions{})
		return err
	})
	return group.Wait()
}

func writeFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func readFromRoot(t *testing.T, path string) string {
	content, err := os.ReadFile(filepath.Join(connect.Root, path))
	require.NoError(t, err)
	return string(content)
}

type outcome struct {
	status         int
	stdout, stderr string
}

// execute runs a program to its end, with the cluster's address in $ZOOKEEPER.
func execute(t *testing.T, env []string, program string, args ...string) outcome {
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(append(cmd.Environ(), "ZOOKEEPER="+hbase.Quorum, "GORACE=halt_on_error=1 atexit_sleep_ms=0"), env...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	require.NotNil(t, cmd.ProcessState, err)
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// want checks the exit status, and that the output matches each pattern.
func (o outcome) want(t *testing.T, status int, patterns ...string) outcome {
	t.Helper()
	require.Equal(t, status, o.status, o.stdout+o.stderr)
	for _, pattern := range patterns {
		require.Regexp(t, "(?s)"+pattern, o.stdout+o.stderr)
	}
	return o
}
