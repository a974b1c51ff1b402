package file

import (
	"context"
	"io/fs"
	"os"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/redpanda-data/benthos/v4/public/service/codec"

	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/plan"
)

func fileSpec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Local").
		Summary("Reads files one after another, and ends once every message is acknowledged.").
		Description("A bad message that nothing handles, or a file that cannot be read to its end, ends the run with status 1. " +
			"Metadata: `path`, `mod_time` and `mod_time_unix`.").
		Field(pathsField()).
		Fields(codec.DeprecatedCodecFields("lines")...).
		Field(deleteField()).
		Fields(deliveryFields()...)
}

func stdinSpec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Local").
		Summary("Reads standard input, and ends once every message is acknowledged.").
		Description("A bad message that nothing handles ends the run with status 1.").
		Fields(codec.DeprecatedCodecFields("lines")...).
		Fields(deliveryFields()...)
}

func init() {
	plan.Declare(plan.Input, "file", fileSpec(), plan.Always(plan.GivesPositions|plan.Replays))
	service.MustRegisterBatchInput("file", fileSpec(), newFileInput)
	plan.Declare(plan.Input, "stdin", stdinSpec(), plan.Always(plan.GivesPositions))
	service.MustRegisterBatchInput("stdin", stdinSpec(), newStdinInput)
}

// readScanner reads the field `scanner`, or the older `codec`.
func readScanner(conf *service.ParsedConfig, f *fields.Reader) func(string, fs.File, service.AckFunc) (scanner, error) {
	scanners, err := codec.DeprecatedCodecFromParsed(conf)
	f.Check(nil, err)
	return func(name string, file fs.File, done service.AckFunc) (scanner, error) {
		details := service.NewScannerSourceDetails()
		details.SetName(name)
		return scanners.Create(file, done, details)
	}
}

func newFileInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	f := fields.NewReader(conf)
	paths := readPaths(f, res.FS(), readScanner(conf, f))
	return newInput(conf, res, paths), f.Err()
}

func newStdinInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	f := fields.NewReader(conf)
	scan := readScanner(conf, f)
	info, err := os.Stdin.Stat()
	return newInput(conf, res, files{
		names:  []string{"stdin"},
		finite: err == nil && info.Mode().IsRegular(),
		open:   func(string) (fs.File, error) { return unclosed{os.Stdin}, nil },
		scan: func(name string, file fs.File) (scanner, error) {
			return scan(name, file, func(context.Context, error) error { return nil })
		},
	}), f.Err()
}

// unclosed leaves standard input open for the pipeline that a changed configuration starts.
type unclosed struct{ fs.File }

func (unclosed) Close() error { return nil }
