//go:build integration

package secure

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect/connect/tests/testbed"
)

func TestKerberosAtEachProtection(t *testing.T) {
	for _, protection := range []string{"authentication", "integrity", "privacy"} {
		t.Run(protection, func(t *testing.T) {
			t.Parallel()
			newJob(t, kerberized, viaKerberos(login(testbed.Alice).with(fields{"protection": protection}))).writeLookUpAndScan()
		})
	}
}

func TestTicketCache(t *testing.T) {
	t.Parallel()
	j := newJob(t, kerberized, viaKerberos(fields{}))
	j.env = map[string]string{"KRB5CCNAME": "FILE:" + kdc.TicketCache, "KRB5_CONFIG": kdc.Krb5Conf}
	j.writeLookUpAndScan()
}

func TestMutualTLSAlone(t *testing.T) {
	t.Parallel()
	newJob(t, encrypted, fields{"zookeeper_quorum": encrypted.Quorum, "tls": mutualTLS(certificates, certificates)}).writeLookUpAndScan()
}

// The bootstrap server is the master, so the client must find out which of the two principals it has.
func TestMutualTLSWithKerberosFromBootstrapServers(t *testing.T) {
	t.Parallel()
	connection := viaKerberos(login(testbed.Alice)).with(fields{
		"bootstrap_servers": fmt.Sprint("localhost:", kerberized.Master.Port), "tls": mutualTLS(certificates, certificates),
	})
	delete(connection, "zookeeper_quorum")
	newJob(t, kerberized, connection).writeLookUpAndScan()
}

func TestSiteFileSetsKerberosAndTLS(t *testing.T) {
	t.Parallel()
	j := newJob(t, kerberized, fields{"hbase_site": filepath.Join(kerberized.ConfDir, "hbase-site.xml"), "kerberos": login(testbed.Alice)})
	j.writeLookUpAndScan()
	assert.Contains(t, j.check(j.writer(nil), 0), "ok settings Kerberos, TLS")
}

func TestConfDirSetsTLS(t *testing.T) {
	t.Parallel()
	j := newJob(t, encrypted, fields{})
	j.env = map[string]string{"HBASE_CONF_DIR": encrypted.ConfDir}
	j.writeLookUpAndScan()
}

func TestConfDirWithoutCredentialsNeverDowngrades(t *testing.T) {
	t.Parallel()
	j := newJob(t, kerberized, fields{})
	j.env = map[string]string{"HBASE_CONF_DIR": kerberized.ConfDir, "KRB5_CONFIG": kdc.Krb5Conf, "KRB5CCNAME": filepath.Join(t.TempDir(), "none")}
	j.requireRefused("no Kerberos credentials")
}

func TestRefusals(t *testing.T) {
	overTLS := func(tls fields) fields { return fields{"zookeeper_quorum": encrypted.Quorum, "tls": tls} }
	trusted := mutualTLS(certificates, certificates)
	unnamed, _ := relay(t, "127.0.0.3", encrypted.RegionServers[0].Addr())
	for name, c := range map[string]struct {
		cluster    *testbed.HBase
		connection fields
		cause      string
	}{
		"wrong authority":       {encrypted, overTLS(mutualTLS(strangers, certificates)), "certificate signed by unknown authority"},
		"wrong host name":       {encrypted, fields{"bootstrap_servers": unnamed, "tls": trusted}, "not 127.0.0.3"},
		"foreign certificate":   {encrypted, overTLS(mutualTLS(certificates, strangers)), "tls.client_certs"},
		"no client certificate": {encrypted, overTLS(fields{"enabled": true, "root_cas_file": certificates.CA}), "tls.client_certs"},
		"no TLS":                {encrypted, overTLS(fields{}), "a server that requires TLS does that"},
		"simple server":         {encrypted, overTLS(trusted).with(fields{"kerberos": login(testbed.Alice)}), "the server offers simple authentication"},
		"no Kerberos":           {kerberized, fields{"zookeeper_quorum": kerberized.Quorum}, "Authentication is required"},
		"unknown service":       {kerberized, viaKerberos(login(testbed.Alice).with(fields{"service_principal": "nobody/_HOST"})), "the KDC has no such service"},
		"another service":       {kerberized, viaKerberos(login(testbed.Alice).with(fields{"service_principal": "kafka/_HOST"})), "the server refused our ticket"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newJob(t, c.cluster, c.connection)
			assert.Contains(t, j.check(j.writer(nil), 1), c.cause)
			j.requireRefused(c.cause)
		})
	}
}

// It cuts every connection to the region server, so it runs alone. Servers allow for clock skew and would take a
// ticket that expired seconds ago, so only the KDC's traffic shows that a new one was fetched.
func TestTicketsThatLastSecondsAreReplacedForEachReconnect(t *testing.T) {
	const lifetime = 3 * time.Second
	address, requests := relay(t, "127.0.0.1", kdc.Addr())
	conf, err := os.ReadFile(kdc.Krb5Conf)
	require.NoError(t, err)
	conf = regexp.MustCompile(`ticket_lifetime = \d+`).ReplaceAll(conf, fmt.Append(nil, "ticket_lifetime = ", lifetime.Seconds()))
	conf = regexp.MustCompile(` kdc = \S+`).ReplaceAll(conf, []byte(" kdc = "+address))
	kerberos := login(testbed.Alice)
	j := newJob(t, kerberized, viaKerberos(kerberos))
	kerberos["krb5_conf"] = j.file("krb5.conf", conf)
	j.createTable()
	require.NoError(t, kafka.CreateTopic(j.ctx, j.table, 1))
	j.run(fields{
		"input":  fields{"redpanda": fields{"seed_brokers": []string{kafka.Addr()}, "topics": []string{j.table}, "consumer_group": j.table}},
		"output": fields{"hbase_upsert": j.fields},
	})
	for row := range 3 {
		if row > 0 {
			time.Sleep(lifetime)
		}
		before := requests.Load() * int64(min(row, 1))
		kerberized.RegionServers[0].Proxy.CutAll()
		require.NoError(t, kafka.Produce(j.ctx, j.table, func(yield func(_, _ []byte) bool) { yield(nil, []byte(message(row))) }))
		require.Eventually(t, func() bool { return len(j.stored()) > row }, 2*time.Minute, 100*time.Millisecond)
		assert.GreaterOrEqual(t, requests.Load()-before, int64(2), "a login and a service ticket for row %d", row)
	}
	j.requireStored(3)
}
