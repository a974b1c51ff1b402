// Package kerberostest holds a small KDC and a GSSAPI server for unit tests. Both use gokrb5's own cryptography, so
// they check the client's against a second implementation.
package kerberostest

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/require"
)

// The realm's name, its one user and the life of its tickets.
const (
	Name     = "EXAMPLE.TEST"
	User     = "alice@" + Name
	Lifetime = time.Hour

	keyType = etypeID.AES256_CTS_HMAC_SHA1_96
)

// A Realm is a running KDC that demands pre-authentication.
type Realm struct {
	Krb5Conf, Keytab string // files for the client
	keys             *keytab.Keytab

	mu              sync.Mutex // guards what follows
	refusal         int32
	logins, tickets int
}

// Start runs a KDC that knows alice and the given services, until the test ends.
func Start(t testing.TB, services ...string) *Realm {
	dir := t.TempDir()
	r := &Realm{Krb5Conf: filepath.Join(dir, "krb5.conf"), Keytab: filepath.Join(dir, "alice.keytab"), keys: keytab.New()}
	for _, name := range append(services, "alice", "krbtgt/"+Name) {
		require.NoError(t, r.keys.AddEntry(name, Name, "secret", time.Now(), 1, keyType))
	}
	WriteKeytab(t, r.Keytab, "secret", keyType, "alice")
	address := Serve(t, func(conn net.Conn) {
		if request, err := ReadFrame(conn); err == nil {
			_, _ = conn.Write(Frame(r.answer(request)))
		}
	})
	conf := fmt.Sprintf("[libdefaults]\ndefault_realm = %[1]s\ndns_lookup_kdc = no\ndns_canonicalize_hostname = no\n"+
		"[realms]\n%[1]s = {\nkdc = %[2]s\n}\n", Name, address)
	require.NoError(t, os.WriteFile(r.Krb5Conf, []byte(conf), 0o600))
	return r
}

// WriteKeytab writes a keytab for users. The KDC's keys come from the password "secret".
func WriteKeytab(t testing.TB, path, password string, cipher int32, users ...string) {
	table := keytab.New()
	for _, user := range users {
		require.NoError(t, table.AddEntry(user, Name, password, time.Now(), 1, cipher))
	}
	require.NoError(t, os.WriteFile(path, must(table.Marshal()), 0o600))
}

// Refuse makes the KDC answer everything with an error code, or work again if code is zero.
func (r *Realm) Refuse(code int32) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refusal = code
}

// Issued counts the ticket-granting tickets and the service tickets so far.
func (r *Realm) Issued() [2]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return [2]int{r.logins, r.tickets}
}

func (r *Realm) answer(request []byte) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refusal != 0 {
		return refuse(r.refusal)
	}
	var login messages.ASReq
	if login.Unmarshal(request) == nil {
		key, _, err := r.keys.GetEncryptionKey(login.ReqBody.CName, Name, 0, keyType)
		if err != nil {
			return refuse(errorcode.KDC_ERR_C_PRINCIPAL_UNKNOWN)
		}
		var proof types.EncryptedData
		if len(login.PAData) == 0 || proof.Unmarshal(login.PAData[0].PADataValue) != nil {
			return refuse(errorcode.KDC_ERR_PREAUTH_REQUIRED)
		}
		if _, err := crypto.DecryptEncPart(proof, key, keyusage.AS_REQ_PA_ENC_TIMESTAMP); err != nil {
			return refuse(errorcode.KDC_ERR_PREAUTH_FAILED)
		}
		r.logins++
		reply, _ := r.issue(login.ReqBody, msgtype.KRB_AS_REP, key, keyusage.AS_REP_ENCPART)
		return must((&messages.ASRep{KDCRepFields: reply}).Marshal())
	}

	var tgs messages.TGSReq
	var shown messages.APReq
	if tgs.Unmarshal(request) != nil || shown.Unmarshal(tgs.PAData[0].PADataValue) != nil || r.open(&shown) != nil {
		return refuse(errorcode.KRB_AP_ERR_BAD_INTEGRITY)
	}
	reply, known := r.issue(tgs.ReqBody, msgtype.KRB_TGS_REP, shown.Ticket.DecryptedEncPart.Key, keyusage.TGS_REP_ENCPART_SESSION_KEY)
	if !known {
		return refuse(errorcode.KDC_ERR_S_PRINCIPAL_UNKNOWN)
	}
	r.tickets++
	return must((&messages.TGSRep{KDCRepFields: reply}).Marshal())
}

func (r *Realm) open(request *messages.APReq) error {
	if err := request.Ticket.DecryptEncPart(r.keys, nil); err != nil {
		return err
	}
	return request.DecryptAuthenticator(request.Ticket.DecryptedEncPart.Key)
}

// Ticket makes one of alice's tickets without a request.
func (r *Realm) Ticket(service string) (messages.Ticket, types.EncryptionKey, error) {
	now := time.Now().UTC()
	return messages.NewTicket(types.NewPrincipalName(1, "alice"), Name, types.NewPrincipalName(1, service), Name,
		types.NewKrbFlags(), r.keys, keyType, 1, now, now, now.Add(Lifetime), now.Add(Lifetime))
}

func (r *Realm) issue(request messages.KDCReqBody, kind int, key types.EncryptionKey, usage uint32) (messages.KDCRepFields, bool) {
	ticket, session, err := r.Ticket(request.SName.PrincipalNameString())
	if err != nil {
		return messages.KDCRepFields{}, false
	}
	now := time.Now().UTC()
	part := messages.EncKDCRepPart{
		Key: session, LastReqs: []messages.LastReq{}, Nonce: request.Nonce, Flags: types.NewKrbFlags(),
		AuthTime: now, EndTime: now.Add(Lifetime), SRealm: Name, SName: request.SName,
	}
	return messages.KDCRepFields{
		PVNO: 5, MsgType: kind, CRealm: Name, CName: types.NewPrincipalName(1, "alice"), Ticket: ticket,
		EncPart: must(crypto.GetEncryptedData(must(part.Marshal()), key, usage, 1)),
	}, true
}

func refuse(code int32) []byte {
	refusal := messages.NewKRBError(types.NewPrincipalName(1, "krbtgt/"+Name), Name, code, "")
	refusal.EData = must(asn1.Marshal(types.PADataSequence{}))
	return must(refusal.Marshal())
}

// Serve handles each connection to a new loopback port, whose address it returns, until the test ends.
func Serve(t testing.TB, handle func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			running.Go(func() {
				defer conn.Close()
				handle(conn)
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	return listener.Addr().String()
}

// Frame puts four bytes of length before b.
func Frame(b []byte) []byte { return append(binary.BigEndian.AppendUint32(nil, uint32(len(b))), b...) }

// ReadFrame undoes Frame.
func ReadFrame(r io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	b := make([]byte, size)
	_, err := io.ReadFull(r, b)
	return b, err
}

// must is for encoding what the test itself built.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
