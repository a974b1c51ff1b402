// Package cli is the connect command: Benthos's own, with this project's defaults, subcommands, plan and memory limit.
// A build of your own gets all of these by calling Run, and has the components that it imports besides. This package and
// those under plugins are the supported Go API.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/connect/connect/internal/memory"
	"github.com/connect/connect/plugins/hbase"
)

const (
	binaryName = "connect"
	docsURL    = "https://github.com/connect/connect/tree/main/docs"
)

// The Makefile sets these.
var (
	version = "dev"
	built   = "unknown"
)

var defaultPaths = []string{"connect.yaml", "/etc/connect/connect.yaml"}

// Run runs a command line, such as os.Args, and returns its exit status. Options such as service.CLIOptSetBinaryName
// override its own. Those that set the schema or a hook of `run` have no effect, since the plan needs them.
func Run(ctx context.Context, args []string, options ...service.CLIOptFunc) int {
	memory.TuneCollector()
	renameInHelp()
	defer correctCreate(args)()
	l := newLaunch(ctx)
	status, err := service.RunCLIToCode(ctx, slices.Concat([]service.CLIOptFunc{
		service.CLIOptSetArgs(args...),
		service.CLIOptSetBinaryName(binaryName),
		service.CLIOptSetProductName(binaryName),
		service.CLIOptSetVersion(version, built),
		service.CLIOptSetDocumentationURL(docsURL),
		service.CLIOptSetDefaultConfigPaths(defaultPaths...),
		service.CLIOptAddCommand(hbaseCommand()),
		service.CLIOptAddCommand(fromFlinkCommand()),
	}, options, l.options())...)
	if err := cmp.Or(err, l.finish()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return cmp.Or(status, 1)
	}
	return status
}

// Schema is the configuration's schema with this build's defaults.
func Schema() *service.ConfigSchema {
	schema := hbase.ConfigSchema(version, built)
	schema.SetFieldDefault("127.0.0.1:4195", "http", "address")
	schema.SetFieldDefault(map[string]any{"@service": binaryName}, "logger", "static_fields")
	return schema
}

// renameInHelp corrects what Benthos's help has fixed in its text.
func renameInHelp() {
	names := strings.NewReplacer("kafka//file", "redpanda//hbase_upsert", "Benthos", binaryName, "Redpanda Connect", binaryName)
	printHelp := cli.HelpPrinterCustom
	cli.HelpPrinterCustom = func(w io.Writer, template string, data any, funcs map[string]any) {
		var help strings.Builder
		printHelp(&help, template, data, funcs)
		_, _ = names.WriteString(w, help.String())
	}
}
