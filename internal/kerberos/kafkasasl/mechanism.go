// Package kafkasasl is the SASL GSSAPI mechanism for franz-go.
package kafkasasl

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/connect/connect/internal/kerberos"
)

// New returns a mechanism that expects each broker to be serviceName/HOST. The caller closes client.
func New(client *kerberos.Client, serviceName string) sasl.Mechanism {
	return mechanism{client, serviceName}
}

type mechanism struct {
	client  *kerberos.Client
	service string
}

func (mechanism) Name() string { return "GSSAPI" }

func (mechanism) Authenticate(context.Context, string) (sasl.Session, []byte, error) {
	return nil, nil, errors.New("GSSAPI is not written yet")
}
