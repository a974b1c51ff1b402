package kerberos

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// A context token (RFC 4121, 4.1) is the mechanism's OID, one of these two-byte kinds and a Kerberos message.
const (
	mechanismOID = "\x06\x09\x2a\x86\x48\x86\xf7\x12\x01\x02\x02"
	kindRequest  = "\x01\x00"
	kindReply    = "\x02\x00"
	kindError    = "\x03\x00"

	// Mutual authentication, replay and sequence detection, confidentiality and integrity.
	contextFlags = 2 | 4 | 8 | 16 | 32
)

// An Exchange is the client's side of one SASL GSSAPI negotiation:
//
//  1. We send our ticket. The server's reply proves that it holds the service's key.
//  2. We send an empty token. The server offers its security layers.
//  3. We send our choice, which gets no reply.
type Exchange struct {
	service principal
	ticket  *ticket
	sent    types.Authenticator
	accept  Protection
	chosen  Protection // zero until the end
	layer   *Layer     // nil until the server has proved itself
}

// Start gets a ticket for service and returns the first token to send. In service, _HOST stands for host, and the realm
// may be left out.
func (c *Client) Start(ctx context.Context, service, host string, accept Protection) (*Exchange, []byte, error) {
	name, t, err := c.ticketFor(ctx, service, host)
	if err != nil {
		return nil, nil, err
	}
	auth, err := types.NewAuthenticator(c.name.realm, c.name.wire())
	if err != nil {
		return nil, nil, err
	}
	// The checksum field holds a length, 16 zero bytes for "no channel bindings", and the flags.
	checksum := make([]byte, 24)
	binary.LittleEndian.PutUint32(checksum, 16)
	binary.LittleEndian.PutUint32(checksum[20:], contextFlags)
	auth.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: checksum}
	// A subkey keeps one connection's tokens from being valid on another that uses the same ticket.
	auth.SubKey = types.EncryptionKey{KeyType: t.key.KeyType, KeyValue: make([]byte, len(t.key.KeyValue))}
	rand.Read(auth.SubKey.KeyValue)

	request, err := t.present(auth, keyusage.AP_REQ_AUTHENTICATOR, flags.APOptionMutualRequired)
	if err != nil {
		return nil, nil, err
	}
	token, err := asn1.Marshal(asn1.RawValue{
		Class: asn1.ClassApplication, IsCompound: true, Bytes: slices.Concat([]byte(mechanismOID+kindRequest), request),
	})
	if err != nil {
		return nil, nil, err
	}
	return &Exchange{service: name, ticket: t, sent: auth, accept: accept}, token, nil
}

// Service is the full principal that the server must prove to be.
func (e *Exchange) Service() string { return e.service.String() }

// Step answers one token from the server. The reply must be sent even when it is empty or done is true.
func (e *Exchange) Step(challenge []byte) (reply []byte, done bool, err error) {
	if e.layer != nil {
		reply, err = e.choose(bytes.Clone(challenge))
		return reply, err == nil, err
	}
	if err := e.verifyServer(challenge); err != nil {
		return nil, false, fmt.Errorf("mutual authentication with %s failed: %w", e.service, err)
	}
	e.ticket.doubted.Store(false)
	return []byte{}, false, nil
}

// Layer returns what protects the data after a finished exchange, or nil if the data travels as it is.
func (e *Exchange) Layer() *Layer {
	if e.chosen == Authentication {
		return nil
	}
	return e.layer
}

func (e *Exchange) verifyServer(token []byte) error {
	var outer asn1.RawValue
	if _, err := asn1.Unmarshal(token, &outer); err != nil {
		return errors.New("the reply is not a GSS token")
	}
	if message, ok := bytes.CutPrefix(outer.Bytes, []byte(mechanismOID+kindError)); ok {
		var refusal messages.KRBError
		if refusal.Unmarshal(message) == nil {
			return refusalError{refusal}
		}
	}
	var reply messages.APRep
	if message, ok := bytes.CutPrefix(outer.Bytes, []byte(mechanismOID+kindReply)); !ok || reply.Unmarshal(message) != nil {
		return errors.New("the reply is not a Kerberos AP-REP")
	}
	var part messages.EncAPRepPart
	if plain, err := decrypt(e.ticket.key, keyusage.AP_REP_ENCPART, reply.EncPart); err != nil || part.Unmarshal(plain) != nil {
		return errors.New("the server does not hold that principal's key")
	}
	if part.CTime.Unix() != e.sent.CTime.Unix() || part.Cusec != e.sent.Cusec {
		return errors.New("the reply answers another request")
	}
	key, layerFlags := e.sent.SubKey, byte(0)
	if len(part.Subkey.KeyValue) > 0 {
		key, layerFlags = part.Subkey, flagAcceptorSubkey
	}
	var err error
	// Some servers encode the unsigned sequence number as a negative one.
	e.layer, err = newLayer(key, layerFlags, uint64(e.sent.SeqNumber), uint64(uint32(part.SequenceNumber)))
	return err
}

// choose answers the server's offer. Both hold a mask of layers and three bytes of maximum token size.
func (e *Exchange) choose(token []byte) ([]byte, error) {
	offer, err := e.layer.Unwrap(token)
	if err != nil {
		return nil, err
	}
	if len(offer) != 4 {
		return nil, fmt.Errorf("the server's offer of security layers has %d bytes, not 4", len(offer))
	}
	offered := Protection(offer[0]) & AnyProtection
	if offered&e.accept == 0 {
		return nil, fmt.Errorf("mismatched protection: the server offers %s, and this client accepts %s; make the two settings share a level",
			offered, e.accept)
	}
	e.chosen = (offered & e.accept).strongest()
	e.layer.peerLimit = int(binary.BigEndian.Uint32(offer) & 0xFFFFFF)

	choice := []byte{byte(e.chosen), 0xFF, 0xFF, 0xFF}
	if e.chosen == Authentication {
		clear(choice[1:])
	}
	reply := e.layer.Wrap(nil, choice) // signed, never sealed
	if e.chosen == Privacy {
		e.layer.flags |= flagSealed
	}
	return reply, nil
}
