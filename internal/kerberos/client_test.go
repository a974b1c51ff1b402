package kerberos

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/connect/connect/internal/kerberos/kerberostest"
)

const service = "hbase/rs1.example.test"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newClient(t *testing.T, cfg Config) *Client {
	c, err := NewClient(cfg)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func realmAndClient(t *testing.T) (*kerberostest.Realm, *Client) {
	realm := kerberostest.Start(t, service)
	return realm, newClient(t, Config{Keytab: realm.Keytab, Krb5Conf: realm.Krb5Conf})
}

func write(t *testing.T, path, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// connect goes as far as the server's proof.
func connect(t *testing.T, c *Client, realm *kerberostest.Realm, server *kerberostest.Acceptor, accept Protection) (*Exchange, error) {
	exchange, token, err := c.Start(t.Context(), "hbase/_HOST", "RS1.Example.Test.", accept)
	if err != nil {
		return nil, err
	}
	if token, err = server.Accept(realm, service, token); err != nil {
		return nil, err
	}
	_, _, err = exchange.Step(token)
	return exchange, err
}

func try(t *testing.T, c *Client, realm *kerberostest.Realm) error {
	_, err := connect(t, c, realm, &kerberostest.Acceptor{}, AnyProtection)
	return err
}

func TestTheStrongestCommonLayerIsChosen(t *testing.T) {
	realm, c := realmAndClient(t)
	for _, tc := range []struct{ offer, accept, want Protection }{
		{AnyProtection, AnyProtection, Privacy},
		{AnyProtection, Authentication | Integrity, Integrity},
		{Authentication, AnyProtection, Authentication},
		{Authentication | Integrity, Privacy, 0},
	} {
		for _, subkey := range []bool{false, true} {
			server := &kerberostest.Acceptor{OwnSubkey: subkey}
			exchange, err := connect(t, c, realm, server, tc.accept)
			require.NoError(t, err)
			token, done, err := exchange.Step(server.Offer(byte(tc.offer)))
			if tc.want == 0 {
				require.ErrorContains(t, err, "the server offers authentication,integrity, and this client accepts privacy")
				continue
			}
			require.NoError(t, err)
			require.True(t, done)
			choice, _, err := server.Unwrap(token)
			require.NoError(t, err)
			require.Equal(t, tc.want, Protection(choice[0]))
			require.Equal(t, tc.want == Authentication, exchange.Layer() == nil)
		}
	}
	require.Equal(t, [2]int{1, 1}, realm.Issued(), "one ticket serves every connection")
}

func TestTheServerMustProveItself(t *testing.T) {
	realm, c := realmAndClient(t)
	start := func() (*Exchange, []byte) {
		exchange, token, err := c.Start(t.Context(), service, "", AnyProtection)
		require.NoError(t, err)
		reply, err := new(kerberostest.Acceptor).Accept(realm, service, token)
		require.NoError(t, err)
		return exchange, reply
	}
	exchange, earlier := start()
	_, _, err := exchange.Step(earlier)
	require.NoError(t, err)

	exchange, reply := start()
	reply[len(reply)-1] ^= 1
	for want, token := range map[string][]byte{"answers another request": earlier, "does not hold": reply, "not a GSS token": nil} {
		_, _, err = exchange.Step(token)
		require.ErrorContains(t, err, want)
	}
	require.NoError(t, try(t, c, realm))
	require.Equal(t, [2]int{1, 2}, realm.Issued(), "a ticket that did not work is replaced")
}

func TestTicketsAreReplacedBeforeTheyExpire(t *testing.T) {
	realm, c := realmAndClient(t)
	now := time.Now()
	c.now = func() time.Time { return now }
	after := func(tenths int) error {
		now = now.Add(kerberostest.Lifetime / 10 * time.Duration(tenths))
		return try(t, c, realm)
	}
	require.NoError(t, after(0))
	require.NoError(t, after(7))
	require.Equal(t, [2]int{1, 1}, realm.Issued())
	require.NoError(t, after(2))
	require.Equal(t, [2]int{2, 2}, realm.Issued())

	realm.Refuse(errorcode.KDC_ERR_SVC_UNAVAILABLE)
	require.NoError(t, after(9), "a valid ticket outlasts the KDC")
	require.ErrorContains(t, after(2), "KDC unreachable")
	realm.Refuse(0)
	require.NoError(t, after(0))
}

func TestConcurrentConnectionsShareOneLogin(t *testing.T) {
	realm, c := realmAndClient(t)
	var running sync.WaitGroup
	for range 8 {
		running.Go(func() { assert.NoError(t, try(t, c, realm)) })
	}
	running.Wait()
	require.Equal(t, 1, realm.Issued()[0])
}

func TestRefusalsSayWhatToFix(t *testing.T) {
	realm, c := realmAndClient(t)
	for code, want := range map[int32]string{
		errorcode.KRB_AP_ERR_SKEW:             "clock skew",
		errorcode.KDC_ERR_C_PRINCIPAL_UNKNOWN: "no such user",
		errorcode.KDC_ERR_ETYPE_NOSUPP:        "unsupported cipher",
		errorcode.KDC_ERR_CLIENT_REVOKED:      "locked or expired",
		errorcode.KDC_ERR_POLICY:              "KDC_ERR_POLICY",
	} {
		realm.Refuse(code)
		require.ErrorContains(t, try(t, c, realm), want)
	}
	realm.Refuse(0)
	_, _, err := c.Start(t.Context(), "hbase/_HOST", "other", AnyProtection)
	require.ErrorContains(t, err, "hbase/other@EXAMPLE.TEST: unknown principal")
}

func TestAReplacedKeytabTakesEffect(t *testing.T) {
	realm, c := realmAndClient(t)
	kerberostest.WriteKeytab(t, realm.Keytab, "old", etypeID.AES256_CTS_HMAC_SHA1_96, "alice")
	require.ErrorContains(t, try(t, c, realm), "stale keytab")
	kerberostest.WriteKeytab(t, realm.Keytab, "secret", etypeID.AES256_CTS_HMAC_SHA1_96, "alice")
	require.NoError(t, try(t, c, realm))
}

func TestBadCredentialsAreRefusedAtOnce(t *testing.T) {
	realm, dir := kerberostest.Start(t), t.TempDir()
	two, rc4 := filepath.Join(dir, "two"), filepath.Join(dir, "rc4")
	kerberostest.WriteKeytab(t, two, "secret", etypeID.AES128_CTS_HMAC_SHA1_96, "alice", "bob")
	kerberostest.WriteKeytab(t, rc4, "secret", etypeID.RC4_HMAC, "alice")
	t.Setenv("KRB5_CONFIG", realm.Krb5Conf)
	t.Setenv("KRB5CCNAME", "KCM:")
	for want, cfg := range map[string]Config{
		"set principal to one of them":  {Keytab: two},
		"has no key for carol":          {Keytab: two, Principal: "carol"},
		"unsupported cipher rc4-hmac":   {Keytab: rc4},
		"is not a keytab":               {Keytab: write(t, filepath.Join(dir, "cut"), "\x05\x02\x00\x00\x01\x00SECRET")},
		"not both":                      {Keytab: two, CCache: two},
		"the type KCM is not supported": {},
		"set keytab or run kinit":       {CCache: filepath.Join(dir, "none")},
		"is damaged":                    {CCache: two},
		"set krb5_conf":                 {Keytab: two, Krb5Conf: filepath.Join(dir, "none")},
		"is not NAME":                   {Keytab: two, Principal: "alice@"},
	} {
		_, err := NewClient(cfg)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "SECRET")
	}
	require.Equal(t, "bob@EXAMPLE.TEST", newClient(t, Config{Keytab: two, Principal: "bob"}).Principal())
}

// cacheFile encodes a version 4 cache as kinit does.
func cacheFile(t require.TestingT, realm *kerberostest.Realm, owner string, expires time.Time) string {
	u32 := func(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }
	name := func(parts ...string) []byte {
		b := slices.Concat(u32(1), u32(len(parts)), kerberostest.Frame([]byte(kerberostest.Name)))
		for _, part := range parts {
			b = append(b, kerberostest.Frame([]byte(part))...)
		}
		return b
	}
	tgt, key, err := realm.Ticket("krbtgt/" + kerberostest.Name)
	require.NoError(t, err)
	encoded, err := tgt.Marshal()
	require.NoError(t, err)
	return string(slices.Concat([]byte{5, 4, 0, 0}, name(owner), name(owner), name("krbtgt", kerberostest.Name),
		[]byte{0, byte(key.KeyType)}, kerberostest.Frame(key.KeyValue), make([]byte, 8), u32(int(expires.Unix())),
		make([]byte, 9+8), kerberostest.Frame(encoded), u32(0)))
}

func TestARefreshedCacheIsReadAgain(t *testing.T) {
	realm, dir := kerberostest.Start(t, service), t.TempDir()
	path := write(t, filepath.Join(dir, "tkt1"), cacheFile(t, realm, "alice", time.Now().Add(-time.Minute)))
	write(t, filepath.Join(dir, "primary"), "tkt1\n")
	for _, name := range []string{path, "FILE:" + path, "DIR:" + dir, "DIR::" + path} {
		t.Setenv("KRB5CCNAME", name)
		write(t, path, cacheFile(t, realm, "alice", time.Now().Add(-time.Minute)))
		c := newClient(t, Config{Krb5Conf: realm.Krb5Conf})
		require.Equal(t, kerberostest.User, c.Principal())
		require.ErrorContains(t, try(t, c, realm), "expired at")

		write(t, path, cacheFile(t, realm, "bob", time.Now().Add(time.Hour)))
		require.ErrorContains(t, try(t, c, realm), "belongs to bob@")
		write(t, path, cacheFile(t, realm, "alice", time.Now().Add(time.Hour))+"\x00\x00\x00\x01\x00")
		require.NoError(t, try(t, c, realm))
	}
}

func FuzzParseCache(f *testing.F) {
	f.Add([]byte(cacheFile(f, kerberostest.Start(f), "alice", time.Now())))
	f.Fuzz(func(t *testing.T, data []byte) {
		cache, ok := parseCache(data)
		require.True(t, ok || cache.tgt == nil)
	})
}

func TestASilentKDCHoldsNobodyUp(t *testing.T) {
	for _, how := range []string{"context", "Close"} {
		realm, asked := kerberostest.Start(t, service), make(chan struct{}, 1)
		silent := kerberostest.Serve(t, func(conn net.Conn) {
			asked <- struct{}{}
			_, _ = io.Copy(io.Discard, conn)
		})
		first := write(t, filepath.Join(t.TempDir(), "first"), "[realms]\nEXAMPLE.TEST = {\nkdc = "+silent+"\n}")
		c := newClient(t, Config{Keytab: realm.Keytab, Krb5Conf: strings.Join([]string{first, realm.Krb5Conf}, ":")})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go func() {
			<-asked
			map[string]func(){"context": cancel, "Close": c.Close}[how]()
		}()
		_, _, err := c.Start(ctx, service, "", AnyProtection)
		require.ErrorIs(t, err, context.Canceled)

		if how == "Close" {
			require.ErrorIs(t, try(t, c, realm), errClosed)
		} else {
			require.NoError(t, try(t, c, realm))
			require.Empty(t, asked, "the KDC that failed goes last")
		}
	}
}
