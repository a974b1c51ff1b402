package cli

import (
	"os"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	_ "github.com/connect/connect/internal/gather" // the buffer that a plan can ask for
	"github.com/connect/connect/internal/plan"
	"github.com/connect/connect/plugins/hbase"
)

// planOptions gives `run` this build's schema and a plan of the pipeline.
func planOptions() []service.CLIOptFunc {
	var fixed, gather bool
	return []service.CLIOptFunc{
		service.CLIOptCustomRunFlags(nil, func(c *cli.Context) error {
			// A watched file can change under a plan. The buffer must be chosen before the engine reads the file, so
			// it is left alone if the command line changes the pipeline.
			fixed = !slices.ContainsFunc(c.Lineage(), func(c *cli.Context) bool { return c.Bool("watcher") })
			if file, err := os.ReadFile(c.Args().First()); err == nil && fixed {
				gather = plan.Of(file).Gather && !slices.ContainsFunc(c.StringSlice("set"), plan.Concerns)
			}
			return nil
		}),
		hbase.CLIOptKeepOrder(func(conf *service.ParsedConfig) error {
			if fixed {
				plan.Publish(conf)
			}
			return nil
		}),
		service.CLIOptSetMainSchemaFrom(func() *service.ConfigSchema {
			schema := Schema()
			if gather {
				schema.SetFieldDefault(map[string]any{plan.GatherBuffer: map[string]any{}}, "buffer")
			}
			return schema
		}),
	}
}
