package kerberos

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/connect/connect/internal/kerberos/kerberostest"
)

func layerPair(t require.TestingT, keyType int32, seal bool) (*Layer, *kerberostest.Acceptor) {
	key := types.EncryptionKey{KeyType: keyType, KeyValue: bytes.Repeat([]byte{7}, keyBytes[keyType])}
	var flags byte
	if seal {
		flags = flagSealed
	}
	layer, err := newLayer(key, flags, 5, 9)
	require.NoError(t, err)
	return layer, &kerberostest.Acceptor{Key: key, InSeq: 5, OutSeq: 9}
}

func TestTokensAgreeWithGokrb5(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seal := rapid.Bool().Draw(t, "seal")
		layer, server := layerPair(t, rapid.SampledFrom(preferredTypes).Draw(t, "cipher"), seal)
		server.Filler, server.Rotation = rapid.IntRange(0, 20).Draw(t, "filler"), rapid.IntRange(0, 300).Draw(t, "rotation")
		for _, size := range rapid.SliceOfN(rapid.IntRange(1, 100), 1, 5).Draw(t, "sizes") {
			message := rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "message")
			token := layer.Wrap([]byte("kept"), message)
			require.Equal(t, "kept", string(token[:4]))
			require.LessOrEqual(t, len(token)-4, size+MaxWrapOverhead)
			got, sealed, err := server.Unwrap(token[4:])
			require.NoError(t, err)
			require.Equal(t, seal, sealed)
			require.Equal(t, message, got)

			got, err = layer.Unwrap(server.Wrap(message, seal))
			require.NoError(t, err)
			require.Equal(t, message, got)
		}
	})
}

func TestAnyChangedOrMissingByteIsRefused(t *testing.T) {
	for _, keyType := range preferredTypes {
		for _, seal := range []bool{false, true} {
			layer, server := layerPair(t, keyType, seal)
			token := server.Wrap([]byte("a message of some length"), seal)
			for i := range token {
				changed := bytes.Clone(token)
				changed[i] ^= 1
				_, err := layer.Unwrap(changed)
				require.Error(t, err, "byte %d changed", i)
				_, err = layer.Unwrap(bytes.Clone(token[:i]))
				require.Error(t, err, "cut at %d", i)
			}
		}
	}
}

func TestTokensOutOfPlaceAreRefused(t *testing.T) {
	layer, server := layerPair(t, preferredTypes[0], true)
	first := server.Wrap([]byte("one"), true)
	_, err := layer.Unwrap(bytes.Clone(first))
	require.NoError(t, err)

	_, err = layer.Unwrap(first)
	require.ErrorContains(t, err, "lost or repeated")
	_, err = layer.Unwrap(server.Wrap([]byte("two"), false))
	require.ErrorContains(t, err, "unencrypted token")
	_, err = layer.Unwrap(server.Wrap([]byte("three"), true))
	require.ErrorContains(t, err, "lost or repeated")
	_, err = layer.Unwrap(layer.Wrap(nil, []byte("our own")))
	require.ErrorIs(t, err, errMalformedToken)
}

func FuzzUnwrap(f *testing.F) {
	layer, server := layerPair(f, preferredTypes[0], false)
	for _, seal := range []bool{false, true} {
		server.OutSeq = 9
		f.Add(server.Wrap([]byte("genuine"), seal))
	}
	f.Fuzz(func(t *testing.T, token []byte) {
		layer.inSeq = 9
		if message, err := layer.Unwrap(bytes.Clone(token)); err == nil {
			require.Equal(t, "genuine", string(message))
		}
	})
}

func BenchmarkWrap(b *testing.B) {
	for _, seal := range []bool{false, true} {
		b.Run(fmt.Sprint("seal=", seal), func(b *testing.B) {
			layer, _ := layerPair(b, preferredTypes[0], seal)
			message := make([]byte, 64<<10)
			var token []byte
			b.SetBytes(int64(len(message)))
			for b.Loop() {
				token = layer.Wrap(token[:0], message)
			}
		})
	}
}
