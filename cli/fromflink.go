package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/connect/connect/internal/flinksql"
	"github.com/connect/connect/internal/fromflink"
)

func fromFlinkCommand() *cli.Command {
	return &cli.Command{
		Name:      "from-flink",
		Usage:     "Translate a Flink SQL job into a pipeline",
		ArgsUsage: "job.sql",
		Description: `Prints a commented pipeline that writes the same cells as the Flink job. Give - to read standard input.

  connect from-flink job.sql > job.yaml
  connect run job.yaml

It carries over Kafka and HBase tables, INSERT INTO ... SELECT, statement sets, lookup joins, and GROUP BY with
COUNT, SUM, MIN and MAX. A bare SELECT prints its rows. A file with only an HBase table gives a pipeline that
stores JSON lines in it. Passwords become environment variables. docs/flink.md has the details.

Exit status:
  0  the pipeline was printed
  1  the script can't be carried over exactly; the error gives the line, and nothing is printed
  2  the arguments are wrong, or the file can't be read`,
		HideHelpCommand: true,
		OnUsageError:    func(_ *cli.Context, err error, _ bool) error { return cli.Exit(err, 2) },
		Action:          fromFlink,
	}
}

func fromFlink(c *cli.Context) error {
	if c.NArg() != 1 {
		return cli.Exit("from-flink takes one SQL file, as in: connect from-flink job.sql > job.yaml", 2)
	}
	path := c.Args().First()
	script, err := readScript(path, c.App.Reader)
	if err != nil {
		return cli.Exit(err, 2)
	}
	pipeline, err := fromflink.Translate(string(script))
	if fault, hasLine := errors.AsType[*flinksql.Error](err); hasLine {
		return cli.Exit(fmt.Sprintf("%s:%d: %s", path, fault.Line, fault.Message), 1)
	} else if err != nil {
		return cli.Exit(fmt.Sprintf("%s: %v", path, err), 1)
	}
	if len(pipeline.Variables) > 0 {
		fmt.Fprintf(c.App.ErrWriter, "Before you lint or run the pipeline, set %s; its first lines say to what.\n", strings.Join(pipeline.Variables, ", "))
	}
	_, err = c.App.Writer.Write(pipeline.YAML)
	return err
}

// readScript reads just past the parser's limit, so that the parser refuses a larger file before it fills memory.
func readScript(path string, stdin io.Reader) ([]byte, error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		stdin = file
	}
	return io.ReadAll(io.LimitReader(stdin, flinksql.MaxBytes+1))
}
