package kafkasasl

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/connect/connect/internal/kerberos"
	"github.com/connect/connect/internal/kerberos/kerberostest"
)

func TestTheBrokerIsNamedByItsHostAndGetsNoSecurityLayer(t *testing.T) {
	realm := kerberostest.Start(t, "kafka/broker1")
	client, err := kerberos.NewClient(kerberos.Config{Keytab: realm.Keytab, Krb5Conf: realm.Krb5Conf})
	require.NoError(t, err)
	defer client.Close()

	session, token, err := New(client, "kafka").Authenticate(t.Context(), "Broker1:9092")
	require.NoError(t, err)
	var broker kerberostest.Acceptor
	token, err = broker.Accept(realm, "kafka/broker1", token)
	require.NoError(t, err)
	done, token, err := session.Challenge(token)
	require.NoError(t, err)
	require.False(t, done)
	require.Empty(t, token)

	done, token, err = session.Challenge(broker.Offer(byte(kerberos.AnyProtection)))
	require.NoError(t, err)
	require.True(t, done)
	choice, _, err := broker.Unwrap(token)
	require.NoError(t, err)
	require.Equal(t, []byte{1, 0, 0, 0}, choice)
}
