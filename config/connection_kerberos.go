package config

import (
	"fmt"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/fields/login"
	"github.com/connect/connect/internal/hbase/sasl"
	"github.com/connect/connect/internal/kerberos"
)

const (
	fieldServicePrincipal = "service_principal"
	fieldProtection       = "protection"
)

func kerberosField() *service.ConfigField {
	return service.NewObjectField(fieldKerberos, append(login.Fields(),
		service.NewStringField(fieldServicePrincipal).
			Description("The servers' principal, or several with commas between. `_HOST` stands for each server's host name. "+
				"Defaults to the site file's master and region server principals, else `hbase/_HOST`.").
			Example("hbase/_HOST@EXAMPLE.COM").Optional(),
		service.NewStringField(fieldProtection).
			Description("The levels to accept, with commas between: `authentication`, `integrity` (signed) or `privacy` (encrypted). "+
				"The strongest that the server offers is used. Defaults to `hbase.rpc.protection`, else all three.").
			Example("privacy").Optional(),
	)...).
		Description("Kerberos authentication. It is on when this block is present, or the site file or `properties` ask for it.").
		Optional().Advanced()
}

// kerberos returns nil if no source asks for Kerberos.
func (s *settings) kerberos() *sasl.Config {
	var c sasl.Config
	var err error
	if s.fields.Has(fieldKerberos) {
		c.Login = login.Read(s.fields.Object(fieldKerberos))
	} else if !s.keysAskForKerberos() {
		return nil
	}

	// The keys' principal belongs to the keys' keytab, not to credentials that a field names.
	if c.Login.Keytab == "" && c.Login.CCache == "" {
		c.Login.Keytab = s.text(keyKeytab)
		if c.Login.Principal == "" {
			c.Login.Principal = s.text(s.first(keyKeytabPrincipal, keyClientPrincipal))
		}
	} else if c.Login.Principal == "" {
		c.Login.Principal = s.properties[s.first(keyKeytabPrincipal, keyClientPrincipal)]
	}

	master, _ := s.fieldOr(keyMasterPrincipal, fieldKerberos, fieldServicePrincipal)
	regionServer, _ := s.fieldOr(keyRegionServerPrincipal, fieldKerberos, fieldServicePrincipal)
	c.MasterPrincipals, c.RegionServerPrincipals = splitList(master), splitList(regionServer)

	levels, name := s.fieldOr(keyProtection, fieldKerberos, fieldProtection)
	c.Protection, err = kerberos.ParseProtection(levels)
	s.fail(name, err)
	return &c
}

func (s *settings) keysAskForKerberos() bool {
	method := s.text(keyAuthentication)
	switch strings.ToLower(method) {
	case "kerberos":
		return true
	case "simple":
		return false
	case "":
		// Whoever passes a keytab or a server principal means to use it.
		return s.inProperties(keyKeytab) || s.inProperties(keyRegionServerPrincipal) || s.inProperties(keyMasterPrincipal)
	}
	s.fail(keyAuthentication, fmt.Errorf("%q is not simple or kerberos", method))
	return false
}
