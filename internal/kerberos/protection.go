package kerberos

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// A Protection is a set of SASL security layers, with RFC 4752's bit values.
type Protection byte

// The layers, weakest first.
const (
	Authentication Protection = 1 << iota // data travels as it is
	Integrity                             // data is signed
	Privacy                               // data is encrypted

	AnyProtection = Authentication | Integrity | Privacy
)

var protectionNames = []string{"authentication", "integrity", "privacy"}

// ParseProtection reads a comma-separated list of Hadoop's names for the layers. An empty list allows them all.
func ParseProtection(list string) (Protection, error) {
	var p Protection
	for name := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		i := slices.Index(protectionNames, strings.ToLower(name))
		if i < 0 {
			return 0, fmt.Errorf("%q is not authentication, integrity or privacy", name)
		}
		p |= 1 << i
	}
	if p == 0 {
		return AnyProtection, nil
	}
	return p, nil
}

// String lists the layers as ParseProtection reads them.
func (p Protection) String() string {
	var names []string
	for i, name := range protectionNames {
		if p&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	if names == nil {
		return "none"
	}
	return strings.Join(names, ",")
}

// strongest returns the strongest layer of a set that is not empty.
func (p Protection) strongest() Protection {
	return 1 << (bits.Len8(uint8(p)) - 1)
}
