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
)

// files writes a file for each text, and returns their pattern.
func files(t *testing.T, texts ...string) string {
	dir := t.TempDir()
	for i, text := range texts {
		require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), []byte(text), 0o600))
	}
	return filepath.Join(dir, "*")
}

func TestTheLastLineIsReplayedUntilItIsAccepted(t *testing.T) {
	pattern := files(t, "a\nb\n", "", "c")
	builder := service.NewStreamBuilder()
	require.NoError(t, builder.SetLoggerYAML("level: none"))
	require.NoError(t, builder.AddInputYAML(fmt.Sprintf("file: {paths: [%q], delete_on_finish: true}", pattern)))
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

func TestAFileThatCannotBeReadHaltsTheInput(t *testing.T) {
	pattern := files(t, strings.Repeat("x", 100_000)+"\nb\n", "c\n")
	conf, err := spec().ParseYAML(fmt.Sprintf("paths: [%q]", pattern), nil)
	require.NoError(t, err)
	in, err := newInput(conf, service.MockResources())
	require.NoError(t, err)
	_, _, err = in.ReadBatch(t.Context())
	require.ErrorContains(t, err, "halted at file")
	require.ErrorContains(t, err, "too long")
	require.NoError(t, in.Close(t.Context()))
}
