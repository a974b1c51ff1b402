// Package sasl authenticates HBase connections with Kerberos, and signs or encrypts what follows.
package sasl

import "github.com/connect/connect/internal/kerberos"

// Config says whom to log in as and whom to expect at the other end.
type Config struct {
	Login kerberos.Config
	// The principals that each kind of server may have, tried in order. _HOST stands for the server's host name. An
	// empty list takes the other's value, and two empty lists mean hbase/_HOST.
	MasterPrincipals, RegionServerPrincipals []string
	// Protection holds the layers that we accept. The strongest that the server also offers is used.
	Protection kerberos.Protection
}
