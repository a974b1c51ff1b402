// Package login has the fields that say whom to log in to Kerberos as, for HBase and Kafka alike.
package login

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/kerberos"
)

const (
	fieldPrincipal = "principal"
	fieldKeytab    = "keytab"
	fieldCCache    = "ccache"
	fieldKrb5Conf  = "krb5_conf"
)

// Fields returns the fields, for an object to hold.
func Fields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringField(fieldPrincipal).
			Description("The Kerberos principal to log in as. Defaults to the only one in the keytab or ticket cache.").
			Example("etl@EXAMPLE.COM").Optional(),
		service.NewStringField(fieldKeytab).
			Description("A keytab file with the principal's AES keys. Without one, the ticket cache is used.").
			Example("/etc/security/keytabs/etl.keytab").Optional(),
		service.NewStringField(fieldCCache).
			Description("A ticket cache that `kinit` keeps fresh. Defaults to `$KRB5CCNAME`, else the system's.").
			Optional(),
		service.NewStringField(fieldKrb5Conf).
			Description("The Kerberos configuration file. Defaults to `$KRB5_CONFIG`, else `/etc/krb5.conf`.").
			Optional(),
	}
}

// Read reads the Fields from the object that holds them.
func Read(f *fields.Reader) kerberos.Config {
	login := kerberos.Config{
		Principal: f.Text(fieldPrincipal),
		Keytab:    f.Text(fieldKeytab),
		CCache:    f.Text(fieldCCache),
		Krb5Conf:  f.Text(fieldKrb5Conf),
	}
	f.Check(nil, login.Validate())
	return login
}
