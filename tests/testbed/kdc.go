package testbed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

// The realm and its principals.
const (
	Realm = "EXAMPLE.TEST"
	Alice = "alice"
	Bob   = "bob"

	MasterPrincipal       = masterService + "/_HOST@" + Realm
	RegionServerPrincipal = regionService + "/_HOST@" + Realm
	// KafkaService is the broker's service name; its host is localhost.
	KafkaService = "kafka"

	masterService = "hbase-master"
	regionService = "hbase"
)

var principals = []string{Alice, Bob, masterService + "/localhost", regionService + "/localhost", KafkaService + "/localhost"}

// KDCOptions shape a KDC.
type KDCOptions struct {
	// MIT runs the machine's krb5kdc instead of Apache Kerby.
	MIT bool
	// TicketLifetime applies to users who read KDC.Krb5Conf; default one day.
	// Kerby grants whatever lifetime a client asks for, and MIT also enforces it.
	TicketLifetime time.Duration
}

// A KDC serves Realm over TCP, with AES keys.
type KDC struct {
	*Server
	// Krb5Conf is the path of the krb5.conf for users.
	Krb5Conf string
	// TicketCache is the path of a cache in which Alice logged in when the KDC started.
	TicketCache string

	dir string
}

// Keytab is the path of a user's or a service's keytab.
func (k *KDC) Keytab(name string) string { return filepath.Join(k.dir, name+".keytab") }

func (k *KDC) jvmFlag() string {
	return "-Djava.security.krb5.conf=" + filepath.Join(k.dir, "services.conf")
}

// StartKDC returns once tickets can be had.
func (b *Bed) StartKDC(ctx context.Context, o KDCOptions) (*KDC, error) {
	dir, err := b.subdir("kdc")
	if err != nil {
		return nil, err
	}
	ports, err := b.Ports(1)
	if err != nil {
		return nil, err
	}
	const day = 24 * time.Hour
	if o.TicketLifetime == 0 {
		o.TicketLifetime = day
	}
	k := &KDC{Server: &Server{bed: b, Port: ports[0]}, Krb5Conf: filepath.Join(dir, "users.conf"),
		TicketCache: filepath.Join(dir, Alice+".ccache"), dir: dir}
	err = writeFiles(dir, map[string]string{"users.conf": k.krb5Conf(o.TicketLifetime), "services.conf": k.krb5Conf(day)})
	if err != nil {
		return nil, err
	}
	if o.MIT {
		err = k.prepareMIT(ctx, o.TicketLifetime)
	} else {
		err = k.prepareKerby(ctx)
	}
	if err != nil {
		return nil, err
	}
	if err = k.Start(ctx); err == nil && o.MIT {
		_, err = b.run(ctx, command{name: "kinit", env: []string{"KRB5_CONFIG=" + k.Krb5Conf},
			args: []string{"kinit", "-k", "-t", k.Keytab(Alice), "-c", k.TicketCache, Alice}})
	}
	return k, err
}

func (k *KDC) krb5Conf(lifetime time.Duration) string {
	return fmt.Sprintf(`[libdefaults]
default_realm = %[1]s
ticket_lifetime = %.0[2]f
udp_preference_limit = 1
dns_lookup_kdc = false
dns_canonicalize_hostname = false
rdns = false

[realms]
%[1]s = {
  kdc = %[3]s
}
`, Realm, lifetime.Seconds(), address(loopback, k.Port))
}

func (k *KDC) prepareKerby(ctx context.Context) error {
	classPath, err := k.bed.classPath(ctx, jarSet{name: "kerby", main: "Kdc",
		artifacts: []string{"org.apache.kerby:kerb-simplekdc:2.0.3", "org.slf4j:slf4j-simple:1.7.36"}})
	args := append([]string{"Kdc", Realm, fmt.Sprint(k.Port), rand.Text()}, principals...)
	k.command, k.readyLine = jvm{dir: k.dir, classPath: classPath}.command("kdc", 64, args...), "KDC is serving"
	return err
}

func (k *KDC) prepareMIT(ctx context.Context, lifetime time.Duration) error {
	const product = "MIT Kerberos (Debian: krb5-kdc and krb5-admin-server, in /usr/sbin)"
	if err := errors.Join(need("krb5kdc", product), need("kadmin.local", product)); err != nil {
		return err
	}
	err := writeFiles(k.dir, map[string]string{"kdc.conf": fmt.Sprintf(`[kdcdefaults]
kdc_listen = %[1]s
kdc_tcp_listen = %[1]s
[logging]
kdc = STDERR
[realms]
%[2]s = {
  database_name = %[3]s/principals
  key_stash_file = %[3]s/stash
  supported_enctypes = aes256-cts-hmac-sha1-96:normal aes128-cts-hmac-sha1-96:normal
}
`, address(loopback, k.Port), Realm, k.dir)})
	if err != nil {
		return err
	}
	mit := func(args ...string) command {
		return command{name: args[0], dir: k.dir, args: args,
			env: []string{"KRB5_CONFIG=" + k.Krb5Conf, "KRB5_KDC_PROFILE=" + filepath.Join(k.dir, "kdc.conf")}}
	}
	steps := []command{mit("kdb5_util", "create", "-s", "-P", rand.Text())}
	for _, principal := range principals {
		name, _, isService := strings.Cut(principal, "/")
		add := []string{"kadmin.local", "addprinc", "-randkey"}
		if !isService {
			add = append(add, "+requires_preauth", "-maxlife", fmt.Sprintf("%.0fs", lifetime.Seconds()))
		}
		steps = append(steps, mit(append(add, principal)...), mit("kadmin.local", "ktadd", "-k", k.Keytab(name), principal))
	}
	for _, step := range steps {
		if _, err := k.bed.run(ctx, step); err != nil {
			return err
		}
	}
	k.command, k.readyLine = mit("krb5kdc", "-n"), "commencing operation"
	return nil
}
