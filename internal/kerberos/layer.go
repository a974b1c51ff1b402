package kerberos

import (
	"bytes"
	"crypto/hmac"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
)

// A wrap token's header (RFC 4121, 4.2.6.2) is 05 04, flags, FF, two bytes of extra count, two of right rotation count
// and eight of sequence number.
const (
	headerBytes = 16

	flagFromAcceptor   = 1
	flagSealed         = 2
	flagAcceptorSubkey = 4

	// MaxWrapOverhead is the most that Wrap adds to a message.
	MaxWrapOverhead = 2*headerBytes + confounderBytes + 24
)

var errMalformedToken = errors.New("the server sent a malformed GSS wrap token")

// A Layer signs or encrypts one connection's messages. One Wrap and one Unwrap may run at the same time. Tokens must
// travel in order, and after an error the connection is unusable.
type Layer struct {
	flags     byte // flagSealed and flagAcceptorSubkey
	peerLimit int

	out, in       *usageKey
	outSeq, inSeq uint64
}

func newLayer(key types.EncryptionKey, flags byte, outSeq, inSeq uint64) (*Layer, error) {
	out, err := deriveKey(key, keyusage.GSSAPI_INITIATOR_SEAL)
	if err != nil {
		return nil, err
	}
	in, err := deriveKey(key, keyusage.GSSAPI_ACCEPTOR_SEAL)
	if err != nil {
		return nil, err
	}
	return &Layer{flags: flags, out: out, in: in, outSeq: outSeq, inSeq: inSeq}, nil
}

// PeerLimit is the size of the largest token that the server says it takes.
func (l *Layer) PeerLimit() int { return l.peerLimit }

// Wrap appends message's token to dst.
func (l *Layer) Wrap(dst, message []byte) []byte {
	start := len(dst)
	dst = slices.Grow(dst, len(message)+MaxWrapOverhead)
	dst = binary.BigEndian.AppendUint64(append(dst, 5, 4, l.flags, 0xFF, 0, 0, 0, 0), l.outSeq)
	l.outSeq++
	header := dst[start:]
	if l.flags&flagSealed != 0 {
		return l.out.seal(dst, message, header)
	}
	// The checksum covers the header with both counts zero.
	checksum := l.out.mac(l.out.checksum, message, header)
	header[5] = byte(len(checksum))
	return append(append(dst, message...), checksum...)
}

// Unwrap verifies the server's next token and returns its message. It works in place, overwriting token.
func (l *Layer) Unwrap(token []byte) ([]byte, error) {
	if len(token) <= headerBytes || token[0] != 5 || token[1] != 4 || token[3] != 0xFF {
		return nil, errMalformedToken
	}
	header, body := token[:headerBytes], token[headerBytes:]
	flags, extra := header[2], int(binary.BigEndian.Uint16(header[4:]))
	if flags&flagFromAcceptor == 0 || (flags^l.flags)&flagAcceptorSubkey != 0 {
		return nil, errMalformedToken
	}
	rotateLeft(body, int(binary.BigEndian.Uint16(header[6:]))%len(body))
	clear(header[6:8])

	var message []byte
	var err error
	switch {
	case flags&flagSealed != 0:
		message, err = l.unseal(header, body, extra)
	case l.flags&flagSealed != 0:
		return nil, errors.New("the server sent an unencrypted token although privacy was agreed")
	default:
		message, err = l.verify(header, body, extra)
	}
	if err != nil {
		return nil, fmt.Errorf("a GSS token was changed on its way from the server: %w", err)
	}
	if seq := binary.BigEndian.Uint64(header[8:]); seq != l.inSeq {
		return nil, fmt.Errorf("a GSS token was lost or repeated: got number %d, expected %d", seq, l.inSeq)
	}
	l.inSeq++
	return message, nil
}

// unseal opens a body that holds the message, filler bytes and a copy of the header.
func (l *Layer) unseal(header, body []byte, filler int) ([]byte, error) {
	plain, err := l.in.open(body)
	if err != nil {
		return nil, err
	}
	size := len(plain) - filler - headerBytes
	if size < 0 || !bytes.Equal(plain[size+filler:], header) {
		return nil, errIntegrity
	}
	return plain[:size], nil
}

func (l *Layer) verify(header, body []byte, checksumBytes int) ([]byte, error) {
	size := len(body) - checksumBytes
	clear(header[4:6])
	if size < 0 || !hmac.Equal(body[size:], l.in.mac(l.in.checksum, body[:size], header)) {
		return nil, errIntegrity
	}
	return body[:size], nil
}

func rotateLeft(b []byte, n int) {
	if n > 0 {
		front := bytes.Clone(b[:n])
		copy(b[copy(b, b[n:]):], front)
	}
}
