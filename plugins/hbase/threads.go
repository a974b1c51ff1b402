package hbase

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/delivery"
)

// ConfigSchema is Benthos's schema with pipeline.threads at 1 by default. More would reorder the messages of most inputs.
func ConfigSchema(version, built string) *service.ConfigSchema {
	schema := service.GlobalEnvironment().FullConfigSchema(version, built)
	schema.SetFieldDefault(1, "pipeline", "threads")
	return schema
}

// CLIOptKeepOrder is for a build that cannot use the cli package, and so has no plan. It makes `run` use ConfigSchema, and tells hbase_upsert so. Without it, and in `streams` mode, where no
// schema applies, hbase_upsert starts only with `trust_order: true`.
//
// A later service.CLIOptSetMainSchemaFrom must start from ConfigSchema. A later service.CLIOptOnConfigParse would replace
// this option's, so pass its function here instead.
func CLIOptKeepOrder(onConfigParse ...func(*service.ParsedConfig) error) service.CLIOptFunc {
	return func(cli *service.CLIOptBuilder) {
		service.CLIOptSetMainSchemaFrom(func() *service.ConfigSchema { return ConfigSchema("", "") })(cli)
		service.CLIOptOnConfigParse(func(conf *service.ParsedConfig) error {
			if conf.Contains("pipeline") { // the main configuration of streams mode has none
				delivery.RunOf(conf.Resources()).SetHost(delivery.Host{OneThread: true})
			}
			for _, hook := range onConfigParse {
				if err := hook(conf); err != nil {
					return err
				}
			}
			return nil
		})(cli)
	}
}
