package sasl

import (
	"errors"

	"github.com/connect/connect/internal/hbase"
)

// New reads the Kerberos files that cfg names. It uses no network.
func New(Config) (hbase.Authenticator, error) { return nil, errors.New("SASL is not written yet") }
