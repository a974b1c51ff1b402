package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
	"gopkg.in/yaml.v3"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/gather"
	"github.com/connect/connect/internal/plan"
	"github.com/connect/connect/internal/wait"
)

const flagNoSpeedups = "no-speedups"

var errNoPipeline = errors.New("the configuration holds no pipeline: it has no input, no processors and no output. " +
	"Name a pipeline's file, or start one with: " + binaryName + " create --small redpanda//hbase_upsert")

// A launch follows the commands `run`, `streams` and `lint` through the engine's hooks. It plans their pipelines, and
// learns how a run has ended.
type launch struct {
	command *cli.Context
	gather  *plan.Plan // set if the gather buffer is to be the default
	lints   []string
	run     *delivery.Run // nil unless the engine has started
	res     *service.Resources

	signals  chan os.Signal // holds the first that came
	life     context.Context
	end      context.CancelFunc
	stopping sync.Once
}

func newLaunch(ctx context.Context) *launch {
	l := &launch{signals: make(chan os.Signal, 1)}
	l.life, l.end = context.WithCancel(ctx)
	return l
}

func (l *launch) options() []service.CLIOptFunc {
	noSpeedups := &cli.BoolFlag{Name: flagNoSpeedups, Usage: "do the work that the plan finds to be needless, to rule that out as a cause"}
	return []service.CLIOptFunc{
		service.CLIOptCustomRunFlags([]cli.Flag{noSpeedups}, l.onFlags),
		service.CLIOptSetMainSchemaFrom(l.schema),
		service.CLIOptOnConfigParse(l.onConfig),
		service.CLIOptOnStreamStart(l.onStart),
	}
}

func (l *launch) isSet(flag string) bool {
	return slices.ContainsFunc(l.command.Lineage(), func(c *cli.Context) bool { return c.Bool(flag) })
}

// list returns the values of a flag that may stand before the command's name or after it.
func (l *launch) list(flag string) []string {
	for _, c := range l.command.Lineage() {
		if values := c.StringSlice(flag); len(values) > 0 {
			return values
		}
	}
	return nil
}

func (l *launch) isStreams() bool { return l.command.Command.Name == "streams" }

// onFlags runs after the environment files and the templates are loaded, and before the engine reads any configuration.
func (l *launch) onFlags(c *cli.Context) error {
	l.command = c
	switch {
	case c.Command.Name == "lint":
		return l.lint()
	case !l.isStreams() && !l.isSet("watcher"):
		l.chooseBuffer()
	}
	return nil
}

// chooseBuffer must decide before the engine reads the file. So it leaves alone a pipe, which can be read only once,
// and a pipeline that the command line changes. The plan then judges the pipeline as it is.
func (l *launch) chooseBuffer() {
	changesPipeline := func(setting string) bool {
		section, _, _ := strings.Cut(setting, ".")
		return strings.HasSuffix(section, "_resources") ||
			slices.ContainsFunc(sections, func(name string) bool { return strings.HasPrefix(section, name) })
	}
	if slices.ContainsFunc(l.list(flagSet), changesPipeline) {
		return
	}
	for _, path := range slices.Concat(l.command.Args().Slice(), []string{l.command.String("config")}, defaultPaths) {
		if _, err := os.Stat(path); err != nil {
			continue
		}
		if document, err := readDocument(path); err == nil {
			if p, err := l.plan(plan.Config{Pipelines: []*yaml.Node{document}, DefaultThreads: 1, MayGather: true}); err == nil && p.Gather {
				l.gather = p
			}
		}
		return
	}
}

func (l *launch) schema() *service.ConfigSchema {
	schema := Schema()
	if l.gather != nil {
		settings := map[string]any{gather.FieldJoin: l.gather.GatherJoins}
		schema.SetFieldDefault(map[string]any{plan.GatherBuffer: settings}, "buffer")
	}
	return schema
}

// plan adds the resources and templates that the command line names.
func (l *launch) plan(config plan.Config) (*plan.Plan, error) {
	config.Schema = Schema()
	config.NoSpeedups = l.isSet(flagNoSpeedups)
	resources, err := readDocuments(l.list(flagResources))
	if err != nil {
		return nil, err
	}
	config.Resources = append(config.Resources, resources...)
	if config.Templates, err = readTemplates(l.list("templates")); err != nil {
		return nil, err
	}
	return plan.Build(config)
}

// onConfig runs before any component is built.
func (l *launch) onConfig(conf *service.ParsedConfig) error {
	l.res = conf.Resources()
	l.run = delivery.RunOf(l.res)
	signal.Notify(l.signals, os.Interrupt, syscall.SIGTERM)
	host := delivery.Host{ReportsErr: true, Interrupted: func() bool { return len(l.signals) > 0 || l.life.Err() != nil }}
	config := plan.Config{DefaultThreads: 1}
	names := []string{""}
	if l.isStreams() {
		config = plan.Config{DefaultThreads: -1, Resources: []*yaml.Node{documentOf(conf)}}
		names, config.Pipelines = readStreams(l.command.Args().Slice())
	} else {
		if !holdsPipeline(conf) {
			return errNoPipeline
		}
		config.Pipelines = []*yaml.Node{documentOf(conf)}
		host.OneThread = true
		host.Stop = l.stop
	}
	l.run.SetHost(host)
	p, err := l.plan(config)
	if err != nil {
		return fmt.Errorf("the pipeline cannot be checked: %w", err)
	}
	for _, refusal := range p.Refusals {
		err = errors.Join(err, errors.New(strings.TrimPrefix(names[refusal.Pipeline]+": ", ": ")+"Refused: "+refusal.String()))
	}
	if !l.isSet("watcher") { // a watched file can change under a plan
		plan.Publish(l.res, p)
	}
	return err
}

// onStart keeps the plan from the streams that the API makes or changes later.
func (l *launch) onStart(*service.RunningStreamSummary) error {
	if l.isStreams() {
		plan.Publish(l.res, nil)
	}
	return nil
}

// stop signals this process. Cancelling the engine's context would not wait for the inputs' last commits. The engine
// starts to listen only after its components have started, so the signal is repeated.
func (l *launch) stop() {
	l.stopping.Do(func() {
		go func() {
			self, err := os.FindProcess(os.Getpid())
			for err == nil && l.life.Err() == nil {
				err = errors.Join(self.Signal(syscall.SIGTERM), wait.Sleep(l.life, 200*time.Millisecond))
			}
		}()
	})
}

// finish returns what the engine's own status does not show.
func (l *launch) finish() error {
	l.end()
	// A signal of our own may still be on its way, and would kill the process once nothing listens.
	l.stopping.Do(func() { signal.Stop(l.signals) })
	if len(l.lints) > 0 {
		return errors.New(strings.Join(l.lints, "\n"))
	}
	if l.run == nil {
		return nil
	}
	return l.run.Err()
}
