package hbaseinput

import (
	"errors"
	"fmt"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/connect/connect/internal/hbase/hbasetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t *testing.T) service.BatchInput {
	server := hbasetest.Start(t)
	server.Create("t", []string{"f"}, "b")
	server.Put("t", "a", "f:s", "text")
	server.Put("t", "b\xff", "f:s", "text")
	server.Put("t", "c", "f:n", "\x07")
	conf, err := spec().ParseYAML(fmt.Sprintf(`{bootstrap_servers: %q, table: t, replay: true, on_error: flag, row_key: {field: k}, families: {f: {s: STRING, n: TINYINT}}}`, server.Addr), nil)
	require.NoError(t, err)
	in, err := newInput(conf, service.MockResources())
	require.NoError(t, err)
	require.NoError(t, in.Connect(t.Context()))
	return in
}

func TestANackedPageComesAgainAndAMisfitIsFlagged(t *testing.T) {
	in, flagged := open(t), map[string]bool{}
	nack := errors.New("not yet")
	batch, ack, err := in.ReadBatch(t.Context())
	for ; err == nil; batch, ack, err = in.ReadBatch(t.Context()) {
		for _, msg := range batch {
			if body, _ := msg.AsBytes(); nack == nil {
				flagged[string(body)] = msg.GetError() != nil
			}
		}
		require.NoError(t, ack(t.Context(), nack))
		nack = nil
	}
	require.ErrorIs(t, err, service.ErrEndOfInput)
	assert.Equal(t, map[string]bool{`{"k":"a","s":"text"}`: false, `{"row_key":"b\\xFF"}`: true, `{"k":"c","n":7}`: false}, flagged)
	require.NoError(t, in.Close(t.Context()))
}

func TestCloseEndsAScanThatIsUnderWay(t *testing.T) {
	in := open(t)
	_, _, err := in.ReadBatch(t.Context())
	require.NoError(t, err)
	require.NoError(t, in.Close(t.Context()))
	require.Error(t, in.(*input).life.Err(), "and TestMain finds any goroutine that is left")
}
