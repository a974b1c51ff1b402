package gather

import (
	"context"
	"errors"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect/connect/internal/gate"
)

func TestMessagesAreJoinedInOrderAndOnlyTheRefusedAreNacked(t *testing.T) {
	b, outcomes, bad := newBuffer(true), map[string]error{}, errors.New("bad")
	for _, body := range []string{"a", "b", "c"} {
		require.NoError(t, b.WriteBatch(t.Context(), service.MessageBatch{service.NewMessage([]byte(body))}, func(_ context.Context, nack error) error {
			outcomes[body] = nack
			return nil
		}))
	}
	b.EndOfInput()
	batch, ack, err := b.ReadBatch(t.Context())
	require.NoError(t, err)
	require.Len(t, batch, 3)
	assert.Empty(t, outcomes)

	require.NoError(t, ack(t.Context(), &gate.Refusal{Cause: bad, Messages: batch[1:2].Copy()}))
	assert.Equal(t, map[string]error{"a": nil, "b": bad, "c": nil}, outcomes)
	require.NoError(t, ack(t.Context(), bad))
	assert.Equal(t, map[string]error{"a": bad, "b": bad, "c": bad}, outcomes, "an error that names no message fails them all")

	_, _, err = b.ReadBatch(t.Context())
	require.ErrorIs(t, err, service.ErrEndOfBuffer)
}

func TestAFullBufferHoldsItsInputBack(t *testing.T) {
	b := newBuffer(true)
	require.NoError(t, b.WriteBatch(t.Context(), service.MessageBatch{service.NewMessage(make([]byte, b.limit))}, nil))
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	require.ErrorIs(t, b.WriteBatch(ctx, service.MessageBatch{service.NewMessage(nil)}, nil), context.Canceled)
}
