package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/Jeffail/gabs/v2"
	"gopkg.in/yaml.v3"

	"github.com/connect/connect/tests/testbed"
)

// edits put YAML at dot paths of a pipeline. They go into the file, since connect plans less for what --set changes.
type edits map[string]string

const upsert, lookup = "output.hbase_upsert", "pipeline.processors.0.hbase_lookup"

// A launch is what a feed fills in before a process starts.
type launch struct {
	binary    testbed.Connect
	variables map[string]string
	input     string // YAML in place of the job's input
	// drive, if set, supplies an input that has no end. It returns once every message is stored.
	drive func(context.Context) error
}

// prepare runs the job's feed. Each launch gets a new consumer group.
func (r *rig) prepare(ctx context.Context, j job) (*launch, error) {
	l := &launch{binary: *r.binary, variables: map[string]string{"ZOOKEEPER": r.hbase.Quorum, "KAFKA": r.kafka.Addr(), "GROUP": "bench-" + rand.Text()}}
	if j.feed == nil {
		j.feed = fromKafka
	}
	return l, j.feed(ctx, r, j.input, l)
}

func (r *rig) pipeline(j job, l *launch) (string, error) {
	text, err := os.ReadFile(filepath.Join(r.binary.Root, j.file(".yaml")))
	if err != nil {
		return "", err
	}
	var tree map[string]any
	if err := yaml.Unmarshal(text, &tree); err != nil {
		return "", err
	}
	config, all := gabs.Wrap(tree), edits{}
	maps.Copy(all, j.edits)
	if l.input != "" && config.ExistsP("input.redpanda") {
		all["input"] = l.input
	}
	for _, component := range []string{upsert, lookup} {
		for field, value := range r.security {
			if config.ExistsP(component) {
				all[component+"."+field] = value
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(all)) {
		var value any
		if err := yaml.Unmarshal([]byte(all[path]), &value); err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
		if _, err := config.SetP(value, path); err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
	}
	text, err = yaml.Marshal(tree)
	return string(text), err
}

func (r *rig) connectSide(settings []string) side {
	return func(ctx context.Context, j job) (runner, error) {
		l, err := r.prepare(ctx, j)
		if err != nil {
			return nil, err
		}
		pipeline, err := r.pipeline(j, l)
		settings := settings
		if j.output == nil {
			settings = slices.Concat(settings, logCounters)
		}
		return func(ctx context.Context) (usage testbed.Usage, discarded int64, err error) {
			process, err := l.binary.RunYAML(pipeline, l.variables, settings...)
			if err != nil {
				return usage, 0, err
			}
			if usage, err = l.finish(ctx, process); err != nil {
				return usage, 0, err
			}
			counters := loggedCounters(process.Log())
			if failed := counters["processor_error"]; failed > 0 {
				return usage, 0, fmt.Errorf("%d lookups failed", failed)
			}
			return usage, counters["output_sent"], nil
		}, err
	}
}

// finish sees a process to its end. One that is driven is measured up to its last message, and then stopped.
func (l *launch) finish(ctx context.Context, process *testbed.Process) (testbed.Usage, error) {
	defer process.Kill()
	if l.drive == nil {
		err := process.Succeed(ctx)
		return process.Usage(), err
	}
	if err := l.driveWhile(ctx, process.Succeed); err != nil {
		return testbed.Usage{}, err
	}
	usage := process.Usage()
	_ = process.Signal(syscall.SIGTERM) // fails only if it has ended, which Succeed judges
	return usage, process.Succeed(ctx)
}

// driveWhile drives the input while the client runs, and gives up if that fails. It then ends the client's context.
func (l *launch) driveWhile(ctx context.Context, client func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		err := client(ctx)
		if ended <- err; err != nil {
			cancel()
		}
	}()
	err := l.drive(ctx)
	cancel()
	if clientErr := <-ended; err != nil && clientErr != nil {
		return fmt.Errorf("%w; %w", err, clientErr)
	}
	return err
}

func (r *rig) flinkSide(ctx context.Context, j job) (runner, error) {
	text, err := os.ReadFile(filepath.Join(r.binary.Root, j.file(".sql")))
	if err != nil {
		return nil, err
	}
	script := string(text)
	for old, edited := range j.sqlEdits {
		if !strings.Contains(script, old) {
			return nil, fmt.Errorf("%s does not contain %q", j.file(".sql"), old)
		}
		script = strings.Replace(script, old, edited, 1)
	}
	l, err := r.prepare(ctx, j)
	return func(ctx context.Context) (testbed.Usage, int64, error) {
		var run testbed.FlinkRun
		client := func(ctx context.Context) (err error) {
			run, err = r.bed.RunFlink(ctx, script, l.variables)
			return err
		}
		if l.drive != nil {
			return testbed.Usage{}, 0, l.driveWhile(ctx, client) // a job that is killed reports no usage
		}
		err := client(ctx)
		return run.Usage, run.Rows, err
	}, err
}

// peerSide runs this program again as a peer, so that its CPU and memory are its own.
func (r *rig) peerSide(name string) side {
	return func(ctx context.Context, j job) (runner, error) {
		j.feed = fromStdin
		l, err := r.prepare(ctx, j)
		if err != nil {
			return nil, err
		}
		l.variables["JOB"] = j.base
		l.binary.Path, err = os.Executable()
		return func(ctx context.Context) (usage testbed.Usage, found int64, err error) {
			process, err := l.binary.Start(l.variables, "-peer", name)
			if err != nil {
				return usage, 0, err
			}
			if usage, err = l.finish(ctx, process); err != nil {
				return usage, 0, err
			}
			_, count, _ := strings.Cut(process.Log(), foundMark)
			_, err = fmt.Sscan(count, &found)
			return usage, found, err
		}, err
	}
}
