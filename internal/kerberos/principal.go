package kerberos

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/types"
)

const hostPlaceholder = "_HOST"

type principal struct {
	name  string // the components, with slashes between
	realm string // empty if not given
}

// parsePrincipal reads NAME[/INSTANCE][@REALM], putting host in the place of _HOST.
func parsePrincipal(text, host string) (principal, error) {
	name, realm, hasRealm := strings.Cut(strings.TrimSpace(text), "@")
	parts := strings.Split(name, "/")
	if slices.Contains(parts, "") || hasRealm && (realm == "" || strings.Contains(realm, "@")) {
		return principal{}, fmt.Errorf("the principal %q is not NAME[/HOST][@REALM]", text)
	}
	if len(parts) == 2 && strings.EqualFold(parts[1], hostPlaceholder) {
		parts[1] = strings.ToLower(strings.TrimSuffix(host, "."))
	}
	return principal{strings.Join(parts, "/"), realm}, nil
}

// CheckPrincipal reports a principal that is not well formed.
func CheckPrincipal(text string) error {
	_, err := parsePrincipal(text, "host")
	return err
}

func hasHostPlaceholder(text string) bool {
	return strings.Contains(strings.ToUpper(text), "/"+hostPlaceholder)
}

// ticketGranter names the service of the realm issuer that gives out tickets for the realm target.
func ticketGranter(target, issuer string) principal { return principal{"krbtgt/" + target, issuer} }

func (p principal) String() string {
	if p.realm == "" {
		return p.name
	}
	return p.name + "@" + p.realm
}

// names says whether p, which may lack a realm, can mean full.
func (p principal) names(full principal) bool {
	return p.name == full.name && (p.realm == "" || p.realm == full.realm)
}

func (p principal) wire() types.PrincipalName {
	if strings.HasPrefix(p.name, "krbtgt/") {
		return types.NewPrincipalName(nametype.KRB_NT_SRV_INST, p.name)
	}
	return types.NewPrincipalName(nametype.KRB_NT_PRINCIPAL, p.name)
}
