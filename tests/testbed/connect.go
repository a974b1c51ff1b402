package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Connect is a build of this repository's binary.
type Connect struct {
	// Path is the executable, and Root the repository that it was built from.
	Path, Root string
	// Stdin, if set, is the standard input of what is started.
	Stdin *os.File
	// Launcher, if set, is a command that gets the command line as further arguments, and executes it.
	Launcher []string

	bed *Bed
}

// BuildConnect builds the module that holds the working directory: statically,
// or with the race detector, which then ends the process at the first race.
func (b *Bed) BuildConnect(ctx context.Context, race bool) (*Connect, error) {
	goMod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return nil, fmt.Errorf("go env GOMOD: %w", err)
	}
	dir, err := b.subdir("connect")
	if err != nil {
		return nil, err
	}
	c := &Connect{Path: filepath.Join(dir, "connect"), Root: filepath.Dir(strings.TrimSpace(string(goMod))), bed: b}
	cgo := "CGO_ENABLED=0"
	if race {
		cgo = "CGO_ENABLED=1"
	}
	_, err = b.run(ctx, command{name: "go-build", dir: c.Root, env: []string{cgo},
		args: []string{"go", "build", fmt.Sprint("-race=", race), "-o", c.Path, "."}})
	return c, err
}

// Start runs the binary with any arguments, in our working directory and with
// env added to our environment.
func (c *Connect) Start(env map[string]string, args ...string) (*Process, error) {
	variables := []string{"GORACE=halt_on_error=1 atexit_sleep_ms=0"}
	for name, value := range env {
		variables = append(variables, name+"="+value)
	}
	return c.bed.start(command{name: "connect", args: slices.Concat(c.Launcher, []string{c.Path}, args), env: variables, stdin: c.Stdin, measured: true})
}

// RunFile starts the pipeline in a YAML file, with settings such as
// "logger.level=debug" on top. It serves no HTTP unless a setting enables it,
// so that several can run at once.
func (c *Connect) RunFile(path string, env map[string]string, settings ...string) (*Process, error) {
	args := []string{"run", "--set", "http.enabled=false"}
	for _, setting := range settings {
		args = append(args, "--set", setting)
	}
	return c.Start(env, append(args, path)...)
}

// RunYAML is RunFile for a pipeline given as text.
func (c *Connect) RunYAML(pipeline string, env map[string]string, settings ...string) (*Process, error) {
	dir, err := c.bed.subdir("pipeline")
	if err != nil {
		return nil, err
	}
	if err := writeFiles(dir, map[string]string{"pipeline.yaml": pipeline}); err != nil {
		return nil, err
	}
	return c.RunFile(filepath.Join(dir, "pipeline.yaml"), env, settings...)
}
