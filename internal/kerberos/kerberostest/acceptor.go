package kerberostest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/asnAppTag"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// An Acceptor is the server's side of one GSS context.
type Acceptor struct {
	Key           types.EncryptionKey
	OutSeq, InSeq uint64
	OwnSubkey     bool // answer with a subkey, as MIT does and Java by default does not
	Filler        int  // in sealed tokens
	Rotation      int
}

// Accept checks a client's first token, which must be for service, and returns the reply.
func (a *Acceptor) Accept(r *Realm, service string, token []byte) ([]byte, error) {
	var mechanism asn1.ObjectIdentifier
	rest, err := asn1.UnmarshalWithParams(token, &mechanism, "application,explicit,tag:0")
	request := new(messages.APReq)
	if err != nil || !mechanism.Equal(gssapi.OIDKRB5.OID()) || request.Unmarshal(bytes.TrimPrefix(rest, []byte{1, 0})) != nil {
		return nil, errors.New("not a Kerberos token")
	}
	if request.Ticket.SName.PrincipalNameString() != service {
		return nil, errors.New("GSS initiate failed")
	}
	if err := r.open(request); err != nil {
		return nil, err
	}
	auth := request.Authenticator
	a.Key, a.InSeq, a.OutSeq = auth.SubKey, uint64(auth.SeqNumber), 77
	part := messages.EncAPRepPart{CTime: auth.CTime, Cusec: auth.Cusec, SequenceNumber: int64(a.OutSeq)}
	if a.OwnSubkey {
		a.Key = must(types.GenerateEncryptionKey(must(crypto.GetEtype(keyType))))
		part.Subkey = a.Key
	}
	plain := asn1tools.AddASNAppTag(must(asn1.Marshal(part)), asnAppTag.EncAPRepPart)
	reply := messages.APRep{PVNO: 5, MsgType: msgtype.KRB_AP_REP,
		EncPart: must(crypto.GetEncryptedData(plain, request.Ticket.DecryptedEncPart.Key, keyusage.AP_REP_ENCPART, 0))}
	return asn1tools.AddASNAppTag(slices.Concat(must(asn1.Marshal(gssapi.OIDKRB5.OID())), []byte{2, 0},
		asn1tools.AddASNAppTag(must(asn1.Marshal(reply)), asnAppTag.APREP)), 0), nil
}

// Offer returns the token that offers a mask of security layers and tokens of 64 KiB.
func (a *Acceptor) Offer(mask byte) []byte { return a.Wrap([]byte{mask, 1, 0, 0}, false) }

// Wrap makes the next token for the client.
func (a *Acceptor) Wrap(message []byte, seal bool) []byte {
	header := binary.BigEndian.AppendUint64([]byte{5, 4, 1, 0xFF, 0, 0, 0, 0}, a.OutSeq)
	a.OutSeq++
	if a.OwnSubkey {
		header[2] |= 4
	}
	kind := must(crypto.GetEtype(a.Key.KeyType))
	var body []byte
	if seal {
		header[2] |= 2
		header[5] = byte(a.Filler)
		plain := slices.Concat(message, make([]byte, a.Filler), header)
		body = must(crypto.GetEncryptedData(plain, a.Key, keyusage.GSSAPI_ACCEPTOR_SEAL, 0)).Cipher
	} else {
		checksum := must(kind.GetChecksumHash(a.Key.KeyValue, slices.Concat(message, header), keyusage.GSSAPI_ACCEPTOR_SEAL))
		header[5] = byte(len(checksum))
		body = slices.Concat(message, checksum)
	}
	binary.BigEndian.PutUint16(header[6:], uint16(a.Rotation))
	cut := len(body) - a.Rotation%len(body)
	return slices.Concat(header, body[cut:], body[:cut])
}

// Unwrap checks the client's next token.
func (a *Acceptor) Unwrap(token []byte) (message []byte, sealed bool, err error) {
	header := token[:16]
	if binary.BigEndian.Uint64(header[8:]) != a.InSeq || (header[2]&4 != 0) != a.OwnSubkey {
		return nil, false, errors.New("wrong sequence number or subkey flag")
	}
	a.InSeq++
	if header[2]&2 == 0 {
		var signed gssapi.WrapToken
		if err := signed.Unmarshal(token, false); err != nil {
			return nil, false, err
		}
		_, err := signed.Verify(a.Key, keyusage.GSSAPI_INITIATOR_SEAL)
		return signed.Payload, false, err
	}
	plain, err := crypto.DecryptMessage(token[16:], a.Key, keyusage.GSSAPI_INITIATOR_SEAL)
	message, matches := bytes.CutSuffix(plain, header)
	if err == nil && !matches {
		err = errors.New("the sealed header differs")
	}
	return message, true, err
}
