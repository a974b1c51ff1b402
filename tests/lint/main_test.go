package lint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/connect/connect/tests/testbed"
)

var connect *testbed.Connect

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) error {
	bed, err := testbed.New()
	if err != nil {
		return err
	}
	defer bed.Close()
	if connect, err = bed.BuildConnect(context.Background(), testbed.Race()); err != nil {
		return err
	}
	m.Run()
	return nil
}

// lint checks files, given by name and text, and returns the complaints. Any variable without a default is "x".
func lint(t *testing.T, files map[string]string) (complaints string, passed bool) {
	t.Helper()
	command := exec.CommandContext(t.Context(), connect.Path, "lint")
	command.Dir, command.Env = t.TempDir(), []string{"NO_COLOR=1", "GORACE=atexit_sleep_ms=0"}
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(command.Dir, name), []byte(text), 0o600))
		command.Args = append(command.Args, name)
		for _, match := range requiredVariable.FindAllStringSubmatch(text, -1) {
			command.Env = append(command.Env, match[1]+"=x")
		}
	}
	output, err := command.CombinedOutput()
	if exit, ran := errors.AsType[*exec.ExitError](err); err != nil {
		require.True(t, ran && exit.ExitCode() == 1, "%v\n%s", err, output)
	}
	return string(output), err == nil
}

var requiredVariable = regexp.MustCompile(`\$\{(\w+)\}`)
