// Package kafkasasl is the SASL GSSAPI mechanism for franz-go.
package kafkasasl

import (
	"context"
	"net"

	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/connect/connect/internal/kerberos"
)

// New returns a mechanism that expects each broker to be serviceName/HOST. The caller closes client.
func New(client *kerberos.Client, serviceName string) sasl.Mechanism {
	return mechanism{client, serviceName + "/_HOST"}
}

type mechanism struct {
	client  *kerberos.Client
	service string
}

func (mechanism) Name() string { return "GSSAPI" }

func (m mechanism) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, nil, err
	}
	// Kafka has no SASL security layer: it leaves that to TLS.
	exchange, token, err := m.client.Start(ctx, m.service, host, kerberos.Authentication)
	if err != nil {
		return nil, nil, err
	}
	return session{exchange}, token, nil
}

type session struct{ exchange *kerberos.Exchange }

func (s session) Challenge(token []byte) (bool, []byte, error) {
	reply, done, err := s.exchange.Step(token)
	return done, reply, err
}
