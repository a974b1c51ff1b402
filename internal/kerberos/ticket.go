package kerberos

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana"
	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/iana/patype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

const maxRealmHops = 8

var errBadKDCReply = errors.New("the KDC's reply is malformed or answers another request")

type ticket struct {
	wire messages.Ticket
	key  types.EncryptionKey
	// Both times are on our clock. renew is guarded by Client.turn.
	renew, expires time.Time
	// doubted is set from the ticket's use until a server accepts it. A doubted ticket is replaced, because the service
	// may have changed its key.
	doubted atomic.Bool
}

// present returns the AP-REQ that shows t together with auth.
func (t *ticket) present(auth types.Authenticator, usage uint32, options ...int) ([]byte, error) {
	plain, err := auth.Marshal()
	if err != nil {
		return nil, err
	}
	request := messages.APReq{PVNO: iana.PVNO, MsgType: msgtype.KRB_AP_REQ, APOptions: types.NewKrbFlags(), Ticket: t.wire}
	types.SetFlags(&request.APOptions, options)
	if request.EncryptedAuthenticator, err = encrypt(t.key, usage, plain); err != nil {
		return nil, err
	}
	return request.Marshal()
}

func (c *Client) newRequest(kind int, service principal) messages.KDCReqFields {
	var nonce [4]byte
	rand.Read(nonce[:])
	return messages.KDCReqFields{PVNO: iana.PVNO, MsgType: kind, ReqBody: messages.KDCReqBody{
		KDCOptions: types.NewKrbFlags(),
		Realm:      service.realm,
		SName:      service.wire(),
		Till:       time.Now().UTC().Add(c.conf.ticketLifetime()),
		Nonce:      int(binary.BigEndian.Uint32(nonce[:]) >> 1),
		EType:      preferredTypes,
	}}
}

// newTicket checks the decrypted part of a KDC's reply against the request.
func (c *Client) newTicket(wire messages.Ticket, plain []byte, request messages.KDCReqBody) (*ticket, error) {
	var part messages.EncKDCRepPart
	if part.Unmarshal(plain) != nil || part.Nonce != request.Nonce || !part.SName.Equal(wire.SName) {
		return nil, errBadKDCReply
	}
	start := part.StartTime
	if start.IsZero() {
		start = part.AuthTime
	}
	// Lengths of time hold whatever the KDC's clock says. Its times are whole seconds, so up to one has already passed.
	life, now := part.EndTime.Sub(start)-time.Second, c.now()
	return &ticket{wire: wire, key: part.Key, renew: now.Add(life / 5 * 4), expires: now.Add(life)}, nil
}

// loginWithKeytab gets a ticket-granting ticket. It reads the keytab each time, so that a replaced one takes effect.
func (c *Client) loginWithKeytab(ctx context.Context) (*ticket, error) {
	keys, err := loginKeys(c.keytab, c.name)
	if err != nil {
		return nil, err
	}
	request := messages.ASReq{KDCReqFields: c.newRequest(msgtype.KRB_AS_REQ, ticketGranter(c.name.realm, c.name.realm))}
	request.ReqBody.CName = c.name.wire()
	// The list picks both the reply's key, which the keytab must hold, and the session key, which may be any.
	held := slices.DeleteFunc(slices.Clone(preferredTypes), func(t int32) bool { return keyOfType(keys, t) < 0 })
	others := slices.DeleteFunc(slices.Clone(preferredTypes), func(t int32) bool { return keyOfType(keys, t) >= 0 })
	request.ReqBody.EType = slices.Concat(held, others)

	answer, err := c.ask(ctx, c.name.realm, &request)
	if refusal, ok := refusedWith(err, errorcode.KDC_ERR_PREAUTH_REQUIRED); ok {
		if request.PAData, err = proveKey(keys, refusal.EData); err != nil {
			return nil, err
		}
		answer, err = c.ask(ctx, c.name.realm, &request)
	}
	if err != nil {
		return nil, err
	}
	var reply messages.ASRep
	if reply.Unmarshal(answer) != nil || !reply.Ticket.SName.Equal(request.ReqBody.SName) {
		return nil, errBadKDCReply
	}
	// Key version numbers are no guide: keytabs for Active Directory often hold wrong ones.
	for _, key := range keys {
		if plain, err := decrypt(key, keyusage.AS_REP_ENCPART, reply.EncPart); err == nil {
			return c.newTicket(reply.Ticket, plain, request.ReqBody)
		}
	}
	return nil, errStaleKeytab
}

func keyOfType(keys []types.EncryptionKey, keyType int32) int {
	return slices.IndexFunc(keys, func(k types.EncryptionKey) bool { return k.KeyType == keyType })
}

// proveKey encrypts the time with the newest key of a type that the KDC's hints name.
func proveKey(keys []types.EncryptionKey, hints []byte) (types.PADataSequence, error) {
	var methods types.PADataSequence
	if methods.Unmarshal(hints) != nil {
		return nil, errBadKDCReply
	}
	key := keys[0]
	for _, method := range methods {
		if method.PADataType != patype.PA_ETYPE_INFO2 {
			continue
		}
		offered, err := method.GetETypeInfo2()
		if err != nil {
			return nil, errBadKDCReply
		}
		for _, entry := range slices.Backward(offered) { // the KDC's first choice is assigned last
			if i := keyOfType(keys, entry.EType); i >= 0 {
				key = keys[i]
			}
		}
	}
	now, err := types.GetPAEncTSEncAsnMarshalled()
	if err != nil {
		return nil, err
	}
	sealed, err := encrypt(key, keyusage.AS_REQ_PA_ENC_TIMESTAMP, now)
	if err != nil {
		return nil, err
	}
	proof, err := sealed.Marshal()
	return types.PADataSequence{{PADataType: patype.PA_ENC_TIMESTAMP, PADataValue: proof}}, err
}

// obtain gets a ticket for service, passing through each realm that the KDCs send us to on the way.
func (c *Client) obtain(ctx context.Context, tgt *ticket, service principal) (*ticket, error) {
	realm := c.name.realm
	for range maxRealmHops {
		wanted := service
		if realm != service.realm {
			wanted = ticketGranter(service.realm, realm)
		}
		t, err := c.redeem(ctx, tgt, wanted)
		if err != nil && wanted != service {
			return nil, fmt.Errorf("crossing from the realm %s, which needs a trust (%s): %w", realm, wanted, err)
		}
		if err != nil {
			return nil, err
		}
		next, referred := strings.CutPrefix(t.wire.SName.PrincipalNameString(), "krbtgt/")
		if !referred {
			return t, nil
		}
		if wanted == service {
			service.realm = next
		}
		tgt, realm = t, next
	}
	return nil, fmt.Errorf("the KDCs referred us through more than %d realms", maxRealmHops)
}

// redeem asks the KDC of service's realm for a ticket on the strength of tgt.
func (c *Client) redeem(ctx context.Context, tgt *ticket, service principal) (*ticket, error) {
	request := messages.TGSReq{KDCReqFields: c.newRequest(msgtype.KRB_TGS_REQ, service)}
	body, err := request.ReqBody.Marshal()
	if err != nil {
		return nil, err
	}
	signer, err := deriveKey(tgt.key, keyusage.TGS_REQ_PA_TGS_REQ_AP_REQ_AUTHENTICATOR_CHKSUM)
	if err != nil {
		return nil, err
	}
	auth, err := types.NewAuthenticator(c.name.realm, c.name.wire())
	if err != nil {
		return nil, err
	}
	auth.Cksum = types.Checksum{CksumType: signer.checksumType, Checksum: signer.mac(signer.checksum, body, nil)}
	proof, err := tgt.present(auth, keyusage.TGS_REQ_PA_TGS_REQ_AP_REQ_AUTHENTICATOR)
	if err != nil {
		return nil, err
	}
	request.PAData = types.PADataSequence{{PADataType: patype.PA_TGS_REQ, PADataValue: proof}}

	answer, err := c.ask(ctx, service.realm, &request)
	if err != nil {
		return nil, err
	}
	var reply messages.TGSRep
	if reply.Unmarshal(answer) != nil {
		return nil, errBadKDCReply
	}
	plain, err := decrypt(tgt.key, keyusage.TGS_REP_ENCPART_SESSION_KEY, reply.EncPart)
	if err != nil {
		return nil, errBadKDCReply
	}
	return c.newTicket(reply.Ticket, plain, request.ReqBody)
}

func (c *Client) ask(ctx context.Context, realm string, request interface{ Marshal() ([]byte, error) }) ([]byte, error) {
	encoded, err := request.Marshal()
	if err != nil {
		return nil, err
	}
	return c.send(ctx, realm, encoded)
}
