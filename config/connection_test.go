package config

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"github.com/youmark/pkcs8"

	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/hbase/sasl"
	"github.com/connect/connect/internal/kerberos"
	"github.com/connect/connect/internal/kerberos/kerberostest"
)

// connectionFrom parses yaml with site, a list of key=value, as the file in HBASE_CONF_DIR. It also returns the log.
func connectionFrom(t *testing.T, yaml string, site ...string) (Connection, string, error) {
	xml := "<configuration>"
	for _, pair := range site {
		key, value, _ := strings.Cut(pair, "=")
		xml += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>", key, value)
	}
	t.Setenv("HBASE_CONF_DIR", filepath.Dir(connectionFile(t, "hbase-site.xml", []byte(xml+"</configuration>"))))
	conf, err := service.NewConfigSpec().Fields(ConnectionFields()...).ParseYAML("{"+yaml+"}", nil)
	require.NoError(t, err)
	var log bytes.Buffer
	c, err := ParseConnection(conf, service.NewLoggerFromSlog(slog.New(slog.NewTextHandler(&log, nil))))
	return c, log.String(), err
}

func mustConnection(t *testing.T, yaml string, site ...string) Connection {
	c, _, err := connectionFrom(t, yaml, site...)
	require.NoError(t, err, yaml)
	return c
}

func connectionFile(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func TestConnectionDefaults(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "etl")
	got, err := mustConnection(t, "zookeeper_quorum: zk").ClientConfig()
	require.NoError(t, err)
	want := hbase.DefaultConfig()
	want.Quorum, want.User = []string{"zk:2181"}, "etl"
	require.Equal(t, want, got)
	require.Equal(t, "me", mustConnection(t, "zookeeper_quorum: zk, user: me").client.User)
}

func TestConnectionAddresses(t *testing.T) {
	const rpc = keyRegistry + "=org.apache.hadoop.hbase.client.RpcConnectionRegistry"
	for _, tc := range []struct{ yaml, site, quorum, bootstrap string }{
		{yaml: `zookeeper_quorum: " ZK1:2182 , zk2,"`, quorum: "zk1:2182 zk2:2181"},
		{yaml: `zookeeper_quorum: [a, "b:1,c", "::1", "[::2]", "[::3]:4"]`, quorum: "a:2181 b:1 c:2181 [::1]:2181 [::2]:2181 [::3]:4"},
		{site: keyQuorum + "=a,b:1 " + keyZookeeperPort + "=5181", quorum: "a:5181 b:1"},
		{site: keyQuorum + "=a " + keyClientQuorum + "=b " + keyClientQuorumPort + "=7", quorum: "b:7"},
		{site: keyQuorum + "=a " + keyBootstrapServers + "=b", quorum: "a:2181"},
		{site: keyQuorum + "=a " + keyBootstrapServers + "=b " + rpc, bootstrap: "b:16020"},
		{site: keyQuorum + "=a " + keyMasters + "=m " + keyRegistry + "=x.MasterRegistry", bootstrap: "m:16000"},
		{yaml: "bootstrap_servers: [b]", site: keyQuorum + "=a", bootstrap: "b:16020"},
		{yaml: "zookeeper_quorum: f, properties: {" + keyQuorum + ": p}", site: keyBootstrapServers + "=b " + rpc, quorum: "f:2181"},
		{yaml: "properties: {" + keyQuorum + ": p}", site: keyClientQuorum + "=a " + rpc, quorum: "p:2181"},
		{yaml: "properties: {" + keyBootstrapServers + ": [p, q]}", site: keyQuorum + "=a", bootstrap: "p:16020 q:16020"},
	} {
		c := mustConnection(t, tc.yaml, strings.Fields(tc.site)...).client
		require.Equal(t, tc.quorum, strings.Join(c.Quorum, " "), tc)
		require.Equal(t, tc.bootstrap, strings.Join(c.BootstrapServers, " "), tc)
	}
}

func TestConnectionKeysTakeEffectInOrder(t *testing.T) {
	c, log, err := connectionFrom(t, `znode_parent: field/, properties: {zookeeper.znode.parent: /property, hbase.rpc.timeout: 1.5e6,
		hbase.client.max.total.tasks: "7", hbase.client.pause: "", host: zk, hbase.client.scanner.caching: SECRET}`,
		keyQuorum+"=${host}", keyZnodeParent+"=/file", keyCallTimeout+"=1", keyPause+"=250", keyDialTimeout+"=3000",
		keyMaxServerTasks+"=3", keyMaxRegionTasks+"=2", keyClientCellBytes+"=0", keyServerCellBytes+"=20000000", "hbase.rootdir=${x}")
	require.NoError(t, err)
	require.Equal(t, hbase.Config{
		Quorum: []string{"zk:2181"}, ZnodeParent: "/field", User: c.client.User,
		CallTimeout: 1500 * time.Second, DialTimeout: 3 * time.Second, Pause: 250 * time.Millisecond,
		MaxTotalCalls: 7, MaxServerCalls: 3, MaxRegionCalls: 2, MaxCellBytes: 20000000,
	}, c.client)
	require.Equal(t, 1, strings.Count(log, "level=WARN"), log)
	require.Contains(t, log, "hbase.client.scanner.caching")
	require.NotContains(t, log, "SECRET")
}

func TestConnectionMistakesAreNamed(t *testing.T) {
	const zk = "zookeeper_quorum: zk, "
	jks := connectionFile(t, "trust.jks", []byte{0xfe, 0xed, 0xfe, 0xed})
	for yaml, want := range map[string]string{
		"":                              "no HBase address",
		"zookeeper_quorum: zk:0":        "port of",
		"zookeeper_quorum: zk/hbase":    "znode_parent",
		"zookeeper_quorum: 'a:1;b:2'":   "put commas",
		"zookeeper_quorum: {a: b}":      "plain value",
		"zookeeper_quorum: ','":         "no server is listed",
		zk + "bootstrap_servers: b":     "not both",
		zk + "hbase_site: /no/such.xml": "hbase_site: open /no/such.xml",

		zk + "properties: {hbase.rpc.timeout: 60s}":                                   `hbase.rpc.timeout: "60s" is not a whole number`,
		zk + "properties: {hbase.security.authentication: kerberose}":                 "not simple or kerberos",
		zk + "properties: {hbase.client.netty.tls.enabled: maybe}":                    "not true or false",
		zk + "kerberos: {protection: private}":                                        "kerberos.protection",
		zk + "kerberos: {keytab: a, ccache: b}":                                       "not both",
		zk + "tls: {enabled: true, root_cas: nonsense}":                               "no PEM certificate",
		zk + "tls: {enabled: true}, properties: {" + keyTruststore + ": " + jks + "}": "export it as PEM",
	} {
		_, _, err := connectionFrom(t, yaml)
		require.ErrorContains(t, err, want, yaml)
	}
}

func TestConnectionKeepsTheSecurityThatTheFileAsksFor(t *testing.T) {
	realm := kerberostest.Start(t)
	t.Setenv("KRB5_CONFIG", realm.Krb5Conf)
	t.Setenv("KRB5CCNAME", filepath.Join(t.TempDir(), "none"))
	site := []string{
		keyQuorum + "=zk", keyAuthentication + "=KERBEROS", keyClientTLS + "=true", keyProtection + "=Privacy",
		keyMasterPrincipal + "=m/_HOST@R", keyRegionServerPrincipal + "=a/_HOST@R, b/_HOST@R",
	}
	c := mustConnection(t, "properties: {hbase.security.authentication: ''}", site...)
	require.NotNil(t, c.client.TLS)
	require.False(t, c.client.TLS.InsecureSkipVerify)
	require.Equal(t, &sasl.Config{
		MasterPrincipals: []string{"m/_HOST@R"}, RegionServerPrincipals: []string{"a/_HOST@R", "b/_HOST@R"}, Protection: kerberos.Privacy,
	}, c.kerberos)
	_, err := c.ClientConfig()
	require.ErrorContains(t, err, "no Kerberos credentials")

	site = append(site, keyKeytab+"=/other.keytab", keyKeytabPrincipal+"=other")
	require.Equal(t, kerberos.Config{Principal: "other", Keytab: "/other.keytab"}, mustConnection(t, "", site...).kerberos.Login)
	c = mustConnection(t, "kerberos: {keytab: "+realm.Keytab+", service_principal: s/_HOST}", site...)
	require.Equal(t, kerberos.Privacy, c.kerberos.Protection)
	require.Equal(t, []string{"s/_HOST"}, c.kerberos.MasterPrincipals)
	cfg, err := c.ClientConfig()
	require.NoError(t, err)
	defer cfg.Authenticator.Close()
	require.Equal(t, kerberostest.User, cfg.Authenticator.Principal())

	c = mustConnection(t, "properties: {hbase.security.authentication: simple, hbase.client.netty.tls.enabled: false}", site...)
	require.Nil(t, c.kerberos)
	require.Nil(t, c.client.TLS)
	require.Equal(t, kerberos.AnyProtection, mustConnection(t, "zookeeper_quorum: zk, kerberos: {}").kerberos.Protection)
	require.NotNil(t, mustConnection(t, "zookeeper_quorum: zk", keyServerTLS+"=true", keyServerPlaintext+"=false").client.TLS)
}

func TestConnectionReadsPEMStores(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS12}
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	defer server.Close()
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	key, err := pkcs8.MarshalPrivateKey(server.TLS.Certificates[0].PrivateKey, []byte("pw"), nil)
	require.NoError(t, err)
	trust := keyTruststore + "=" + connectionFile(t, "ca.pem", cert)
	site := []string{
		keyQuorum + "=zk", keyClientTLS + "=true", keyKeystorePassword + "=pw",
		keyKeystore + "=" + connectionFile(t, "client.pem", append(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: key}), cert...)),
	}
	handshake := func(host string, more ...string) error {
		c := mustConnection(t, "", append(site, more...)...).client.TLS
		c.ServerName = host
		conn, err := tls.Dial("tcp", server.Listener.Addr().String(), c)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	require.NoError(t, handshake("127.0.0.1", trust))
	require.ErrorAs(t, handshake("other.test", trust), &x509.HostnameError{})
	require.NoError(t, handshake("other.test", trust, keyVerifyHostname+"=false"))
	require.ErrorAs(t, handshake("127.0.0.1", keyVerifyHostname+"=false"), &x509.UnknownAuthorityError{})
	require.ErrorContains(t, handshake("127.0.0.1", trust, keyTLSProtocols+"=TLSv1.3"), "protocol version")

	_, _, err = connectionFrom(t, "", append(site, keyKeystorePassword+"=wrong")...)
	require.ErrorContains(t, err, "cannot decrypt")
}

func TestConnectionKeyFollowsTheSettings(t *testing.T) {
	seen := map[string]string{}
	for _, more := range []string{
		"", "user: other", "znode_parent: /x", "properties: {hbase.rpc.timeout: 5}", "tls: {enabled: true}",
		"tls: {enabled: true, skip_cert_verify: true}", "kerberos: {}", "kerberos: {keytab: a}", "kerberos: {protection: privacy}",
	} {
		key := mustConnection(t, "zookeeper_quorum: 'a,b', "+more).Key()
		require.Equal(t, key, mustConnection(t, "zookeeper_quorum: [a, 'b:2181'], "+more).Key(), more)
		require.NotContains(t, seen, key, more)
		seen[key] = more
	}
}

func TestConnectionLintRule(t *testing.T) {
	env := service.NewEmptyEnvironment()
	spec := service.NewConfigSpec().Fields(ConnectionFields()...).LintRule(ConnectionLintRule + "\nroot = $connection_problems")
	require.NoError(t, env.RegisterProcessor("probe", spec, nil))
	for yaml, want := range map[string]string{
		"": "",
		"zookeeper_quorum: [a], properties: {a: 1, b: true}, kerberos: {keytab: k, protection: 'Privacy, integrity'}": "",
		"zookeeper_quorum: a, user: me, tls: {enabled: true, root_cas_file: f}":                                       "",

		"zookeeper_quorum: a, bootstrap_servers: [b]": "bootstrap_servers, not both",
		"kerberos: {keytab: a, ccache: b}":            "ccache, not both",
		"kerberos: {protection: auth-conf}":           "protection must be",
		"user: me, kerberos: {keytab: a}":             "user has no effect",
		"tls: {root_cas: a, root_cas_file: b}":        "root_cas_file, not both",
	} {
		err := env.NewStreamBuilder().AddProcessorYAML("probe: {" + yaml + "}")
		if want == "" {
			require.NoError(t, err, yaml)
		} else {
			require.ErrorContains(t, err, want)
		}
	}
}
