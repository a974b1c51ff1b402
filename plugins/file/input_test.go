package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/connect/connect/internal/delivery"
)

// write writes a file for each text, and returns their pattern.
func write(t *testing.T, texts ...string) string {
	dir := t.TempDir()
	for i, text := range texts {
		require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), []byte(text), 0o600))
	}
	return filepath.Join(dir, "*")
}

func TestTheLastLineIsReplayedUntilItIsAccepted(t *testing.T) {
	pattern := write(t, "a\nb\n", "", "c")
	builder := service.NewStreamBuilder()
	require.NoError(t, builder.SetLoggerYAML("level: none"))
	require.NoError(t, builder.AddInputYAML(fmt.Sprintf("file: {paths: [%q], delete_on_finish: true, replay: true}", pattern)))
	var accepted []string
	refusals := 5
	require.NoError(t, builder.AddConsumerFunc(func(_ context.Context, msg *service.Message) error {
		body, err := msg.AsBytes()
		if string(body) == "c" && refusals > 0 {
			refusals--
			return errors.New("not yet")
		}
		path, _ := msg.MetaGet("path")
		accepted = append(accepted, filepath.Base(path)+string(body))
		return err
	}))
	stream, err := builder.Build()
	require.NoError(t, err)
	require.NoError(t, stream.Run(t.Context()))
	require.Equal(t, []string{"0a", "0b", "2c"}, accepted)
	left, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.Empty(t, left)
}

// readAll acknowledges all that an input gives, and returns it with the run's failure.
func readAll(t *testing.T, spec *service.ConfigSpec, build service.BatchInputConstructor, settings string) ([]string, error) {
	conf, err := spec.ParseYAML(settings, nil)
	require.NoError(t, err)
	run := delivery.RunOf(conf.Resources())
	run.SetHost(delivery.Host{ReportsErr: true})
	in, err := build(conf, conf.Resources())
	if err != nil {
		return nil, err
	}
	require.NoError(t, in.Connect(t.Context()))
	var bodies []string
	batch, ack, err := in.ReadBatch(t.Context())
	for ; err == nil; batch, ack, err = in.ReadBatch(t.Context()) {
		for _, msg := range batch {
			body, _ := msg.AsBytes()
			bodies = append(bodies, string(body))
		}
		require.NoError(t, ack(t.Context(), nil))
	}
	require.ErrorIs(t, err, service.ErrEndOfInput)
	require.NoError(t, in.Close(t.Context()))
	return bodies, run.Err()
}

func TestLinesAreReadUpToTheLimit(t *testing.T) {
	long := strings.Repeat("x", 5<<20)
	paths := fmt.Sprintf("paths: [%q]", write(t, "a\r\n"+long+"\nb", "c\n"))
	bodies, err := readAll(t, fileSpec(), newFileInput, paths)
	require.NoError(t, err)
	require.Equal(t, []string{"a", long, "b", "c"}, bodies)

	bodies, err = readAll(t, fileSpec(), newFileInput, paths+"\nscanner: {lines: {max_buffer_size: 1000}}")
	require.ErrorContains(t, err, "line 2 is too long")
	require.Equal(t, []string{"a"}, bodies)
}

func TestLinesTakeAnotherDelimiter(t *testing.T) {
	bodies, err := readAll(t, fileSpec(), newFileInput,
		fmt.Sprintf(`{paths: [%q], scanner: {lines: {custom_delimiter: "||", omit_empty: true}}}`, write(t, "a\nb||||c")))
	require.NoError(t, err)
	require.Equal(t, []string{"a\nb", "c"}, bodies)
}

func TestAPatternMustMatch(t *testing.T) {
	paths := fmt.Sprintf("paths: [%q]", write(t))
	_, err := readAll(t, fileSpec(), newFileInput, paths)
	require.ErrorContains(t, err, "no file matches")
	_, err = readAll(t, csvSpec(), newCSVInput, paths)
	require.ErrorContains(t, err, "no file matches")
}

func TestCSVRowsAreObjectsUnlessTheyAreTooLong(t *testing.T) {
	bodies, err := readAll(t, csvSpec(), newCSVInput,
		fmt.Sprintf(`{paths: [%q], delimiter: ";", batch_count: 2}`, write(t, "k;v\na;\"1\n2\"\nb\nc;2;3\n", "", "v\n4")))
	require.NoError(t, err)
	require.Equal(t, []string{`{"k":"a","v":"1\n2"}`, `{"k":"b"}`, `["c","2","3"]`, `{"v":"4"}`}, bodies)
}

func TestCSVLineEndsLoseNoRowSilently(t *testing.T) {
	paths := func(text string) string { return fmt.Sprintf("paths: [%q]", write(t, text)) }
	bodies, err := readAll(t, csvSpec(), newCSVInput, paths("k,v\r\n  \r\na,1\r\n\r\n"))
	require.NoError(t, err)
	require.Equal(t, []string{`{"k":"a","v":"1"}`}, bodies)
	_, err = readAll(t, csvSpec(), newCSVInput, paths("k,v\ra,1\r"))
	require.ErrorContains(t, err, "carriage return")
}

func TestAnUnclosedQuoteFailsTheRun(t *testing.T) {
	paths := fmt.Sprintf("paths: [%q]", write(t, "k,v\na,1\nb,\"2\nc,3\nd,4\n"))
	bodies, err := readAll(t, csvSpec(), newCSVInput, paths)
	require.ErrorContains(t, err, "record on line 3")
	require.Len(t, bodies, 1)
	_, err = readAll(t, fileSpec(), newFileInput, paths+"\nscanner: {csv: {continue_on_error: true}}")
	require.ErrorContains(t, err, "record on line 3")
}
