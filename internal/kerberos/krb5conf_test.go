package kerberos

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestASitesKrb5ConfIsRead(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "conf.d", "ipa.conf"), "[realms]\nCORP.TEST = {\n kdc = first\n}\n")
	write(t, filepath.Join(dir, "conf.d", "ipa.conf.rpmsave"), "[libdefaults]\ndefault_realm = OLD.TEST\n")
	conf, err := loadProfile(write(t, filepath.Join(dir, "krb5.conf"), strings.ReplaceAll(`# managed
includedir `+dir+`/conf.d/
includedir `+dir+`/not-mounted/
[logging]
 default = FILE:/var/log/krb5libs.log
[libdefaults]
	default_realm=CORP.TEST # ours
	default_realm = SECOND.TEST
	dns_canonicalize_hostname = fallback
	rdns = No
	ticket_lifetime = 10h 30m
	fcc-mit-ticketflags = true
	v4_name_convert = {
		host = {
			rcmd = host
		}
	}
[realms]
 CORP.TEST =
 {
  kdc = tcp/second:750
  auth_to_local_names = {
    kdc = nobody
  }
  auth_to_local = RULE:[2:$1@$0](.*@CORP.TEST)s/@.*//
  kdc = https://proxy/KdcProxy
  kdc = [::1]
 }*
[domain_realm]
 .Corp.Test = CORP.TEST
 odd.corp.test = ODD.TEST
`, "\n", "\r\n")))
	require.NoError(t, err)

	require.Equal(t, "CORP.TEST", conf.libdefault("default_realm"))
	require.True(t, conf.enabled("dns_canonicalize_hostname"))
	require.False(t, conf.enabled("rdns"))
	require.Equal(t, 630*time.Minute, conf.ticketLifetime())
	kdcs, err := (&Client{conf: conf}).kdcs(t.Context(), "CORP.TEST")
	require.NoError(t, err)
	require.Equal(t, []string{"first:88", "second:750", "[::1]:88"}, kdcs)
	for host, want := range map[string]string{"a.b.corp.test": "CORP.TEST", "odd.corp.test": "ODD.TEST", "else.test": ""} {
		require.Equal(t, want, conf.realmOf(host), host)
	}
}

func TestTicketLifetimes(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"600": 10 * time.Minute, "5s": 5 * time.Second, "1d": 24 * time.Hour, "2:30": 150 * time.Minute, "soon": 24 * time.Hour,
	} {
		conf := profile{values: map[string][]string{"libdefaults\nticket_lifetime": {text}}}
		require.Equal(t, want, conf.ticketLifetime(), text)
	}
}

func TestAnIncludeLoopIsRefused(t *testing.T) {
	_, err := loadProfile(write(t, filepath.Join(t.TempDir(), "krb5.conf"), "include krb5.conf\n"))
	require.ErrorContains(t, err, "look for a loop")
}

func FuzzProfile(f *testing.F) {
	f.Add("[libdefaults]\nticket_lifetime = 1d2h\n[realms]\nA = {\nkdc = b\n}\n[domain_realm]\n.a = A")
	f.Fuzz(func(t *testing.T, text string) {
		conf := profile{values: map[string][]string{}}
		// Without includes, the fuzzer opens no files.
		if conf.parse(strings.ReplaceAll(text, "include", "other"), "krb5.conf") == nil {
			require.Positive(t, conf.ticketLifetime())
			require.NotContains(t, conf.realmOf("b.a"), "\n")
		}
	})
}
