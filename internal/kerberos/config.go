// Package kerberos logs in to a Kerberos realm and runs the client's side of SASL GSSAPI (RFC 4752).
//
// gokrb5 supplies the message formats, keytabs and key derivation. The KDC exchanges are here because gokrb5's client
// takes no context and flattens error codes into text, and the GSS tokens because it cannot seal them.
package kerberos

import "errors"

// Config says whom to log in as. The zero value uses the default ticket cache.
type Config struct {
	Principal string // optional if the keytab or cache holds just one; _HOST stands for this machine
	Keytab    string
	CCache    string // default: $KRB5CCNAME, else krb5.conf's default_ccache_name, else /tmp/krb5cc_UID
	Krb5Conf  string // default: $KRB5_CONFIG, else /etc/krb5.conf
}

// Validate reports settings that contradict each other.
func (c Config) Validate() error {
	if c.Keytab != "" && c.CCache != "" {
		return errors.New("set keytab or ccache, not both")
	}
	return nil
}
