// Package cli is the connect command: Benthos's own, with this build's defaults and subcommands.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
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

// Run runs a command line and returns its exit status.
func Run(ctx context.Context, args []string) int {
	memory.TuneCollector()
	renameInHelp()
	if problems := lintColumns(args); len(problems) > 0 {
		fmt.Fprintln(os.Stderr, strings.Join(problems, "\n"))
		return 1
	}
	status, err := service.RunCLIToCode(ctx, append(planOptions(),
		service.CLIOptSetArgs(args...),
		service.CLIOptSetBinaryName(binaryName),
		service.CLIOptSetProductName(binaryName),
		service.CLIOptSetVersion(version, built),
		service.CLIOptSetDocumentationURL(docsURL),
		service.CLIOptSetDefaultConfigPaths("connect.yaml", "/etc/connect/connect.yaml"),
		service.CLIOptAddCommand(hbaseCommand()),
		service.CLIOptAddCommand(fromFlinkCommand()),
	)...)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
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
