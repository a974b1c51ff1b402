package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
)

// Exit statuses of the hbase commands.
const (
	statusFailed = 1
	statusUsage  = 2
	statusNoRow  = 3
)

const (
	flagResources = "resources"
	flagEnvFile   = "env-file"
	flagSet       = "set"
	flagTimeout   = "timeout"
	flagTable     = "table"
	flagLabel     = "label"
)

func hbaseCommand() *cli.Command {
	return &cli.Command{
		Name:            "hbase",
		Usage:           "Check a pipeline's HBase tables, or read rows with its schema",
		Description:     "Each command takes the connection and the schema from a pipeline file, and writes nothing to HBase.",
		HideHelpCommand: true,
		Subcommands:     []*cli.Command{checkCommand(), getCommand(), scanCommand()},
		OnUsageError:    usageError,
		Action: func(c *cli.Context) error {
			_ = cli.ShowSubcommandHelp(c)
			return cli.Exit("hbase takes one of the commands check, get and scan", statusUsage)
		},
	}
}

func usageError(_ *cli.Context, err error, _ bool) error { return cli.Exit(err, statusUsage) }

// A usageFault is an error in the arguments or the pipeline file, as opposed to the cluster.
type usageFault struct{ error }

func usageFaultf(format string, args ...any) error { return usageFault{fmt.Errorf(format, args...)} }

// withPipeline completes a command whose first argument is a pipeline file. run gets the arguments after it.
func withPipeline(command *cli.Command, run func(c *cli.Context, targets []target, args []string) error) *cli.Command {
	command.Flags = append(command.Flags,
		&cli.StringFlag{Name: flagTable, Usage: "use the component for this `TABLE`"},
		&cli.StringFlag{Name: flagLabel, Usage: "use the component with this `LABEL`, or at this path"},
		&cli.DurationFlag{Name: flagTimeout, Value: 15 * time.Second, Usage: "give up after HBase has not answered for this long"},
		&cli.StringSliceFlag{Name: flagResources, Aliases: []string{"r"}, Usage: "read resources from a `FILE` or glob too, as run does"},
		&cli.StringSliceFlag{Name: flagEnvFile, Aliases: []string{"e"}, Usage: "take environment variables from a dotenv `FILE`, as run does"},
		&cli.StringSliceFlag{Name: flagSet, Aliases: []string{"s"}, Usage: "set a field with `PATH=VALUE`, as run does"},
	)
	command.HideHelpCommand, command.OnUsageError = true, usageError
	action := func(c *cli.Context) error {
		args, err := takeLateFlags(c)
		switch {
		case err != nil:
			return usageFault{err}
		case c.Bool("help"):
			return cli.ShowSubcommandHelp(c)
		case len(args) == 0:
			return usageFaultf("name a pipeline file, as in: %s %s", c.Command.HelpName, command.ArgsUsage)
		case len(args) > 1 && !strings.Contains(command.ArgsUsage, " "):
			return usageFaultf("%s takes one pipeline file, but got %q too", command.Name, args[1])
		case c.Duration(flagTimeout) <= 0:
			return usageFaultf("--%s must be above 0", flagTimeout)
		}
		targets, err := loadTargets(c, args[0])
		if err != nil {
			return usageFault{err}
		}
		return run(c, targets, args[1:])
	}
	command.Action = func(c *cli.Context) error { return withStatus(action(c)) }
	return command
}

func withStatus(err error) error {
	if _, has := errors.AsType[cli.ExitCoder](err); has || err == nil {
		return err
	}
	if _, usage := errors.AsType[usageFault](err); usage {
		return cli.Exit(err, statusUsage)
	}
	return cli.Exit(err, statusFailed)
}

// takeLateFlags applies the options that follow the file, where the flag parser has stopped, and returns the other
// arguments. One with a single dash that is no option stays an argument, since a key can be a negative number.
func takeLateFlags(c *cli.Context) (args []string, err error) {
	for rest := c.Args().Slice(); len(rest) > 0; rest = rest[1:] {
		if rest[0] == "--" {
			return append(args, rest[1:]...), nil
		}
		name, value, joined := strings.Cut(strings.TrimLeft(rest[0], "-"), "=")
		flag := slices.IndexFunc(c.Command.Flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), name) })
		switch {
		case flag < 0 && strings.HasPrefix(rest[0], "--"):
			return nil, fmt.Errorf("there is no option --%s; see --help", name)
		case flag < 0 || !strings.HasPrefix(rest[0], "-"):
			args = append(args, rest[0])
			continue
		case c.Command.Flags[flag] == cli.HelpFlag:
			value = "true"
		case !joined && len(rest) == 1:
			return nil, fmt.Errorf("option %s needs a value", rest[0])
		case !joined:
			rest, value = rest[1:], rest[1]
		}
		if err := c.Set(c.Command.Flags[flag].Names()[0], value); err != nil {
			return nil, fmt.Errorf("invalid value %q for option --%s: %w", value, name, err)
		}
	}
	return args, nil
}

// within runs one step, and words a timeout for the user.
func within(c *cli.Context, step func(context.Context) error) error {
	timeout := c.Duration(flagTimeout)
	ctx, cancel := context.WithTimeout(c.Context, timeout)
	defer cancel()
	err := step(ctx)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("no answer in %s (--%s): %w", timeout, flagTimeout, err)
	}
	return err
}
