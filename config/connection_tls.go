package config

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/youmark/pkcs8"
)

// tlsSettings is what a tls.Config was made from. Unlike the tls.Config, it can be compared.
type tlsSettings struct {
	Block                any
	Truststore, Keystore []byte
	MinVersion           uint16
	AnyHostname          bool
}

// tls returns nil if no source asks for TLS. The block's `enabled: false` cannot be told from its default, so it
// leaves the decision to the keys.
func (s *settings) tls() (*tls.Config, *tlsSettings) {
	if !s.fields.Bool(fieldTLS, "enabled") && !s.keysAskForTLS() {
		if len(s.fields.Objects(fieldTLS, "client_certs")) > 0 ||
			s.fields.Text(fieldTLS, "root_cas") != "" || s.fields.Text(fieldTLS, "root_cas_file") != "" {
			s.log.Warn("The tls block names certificates, but TLS is off: set tls.enabled to true.")
		}
		return nil, nil
	}
	c := s.fields.TLS(fieldTLS)
	from := tlsSettings{Block: s.fields.Tree(fieldTLS)}

	if c.RootCAs == nil && !c.InsecureSkipVerify {
		if from.Truststore = s.pemStore(keyTruststore, keyTruststoreType, "tls.root_cas_file"); from.Truststore != nil {
			c.RootCAs = x509.NewCertPool()
			c.RootCAs.AppendCertsFromPEM(from.Truststore)
		}
	}
	if c.RootCAs != nil && c.RootCAs.Equal(x509.NewCertPool()) {
		s.fail(fieldTLS, errors.New("the root CAs or trust store hold no PEM certificate"))
	}
	if len(c.Certificates) == 0 {
		if from.Keystore = s.pemStore(keyKeystore, keyKeystoreType, "tls.client_certs"); from.Keystore != nil {
			cert, err := s.keyPair(from.Keystore)
			s.fail(keyKeystore, err)
			c.Certificates = []tls.Certificate{cert}
		}
	}
	if slices.Equal(splitList(s.text(keyTLSProtocols)), []string{"TLSv1.3"}) {
		c.MinVersion = tls.VersionTLS13
	}
	if !c.InsecureSkipVerify && !s.flag(keyVerifyHostname, true) {
		s.log.Warnf("%s is false: any certificate from a trusted authority can pose as an HBase server.", keyVerifyHostname)
		from.AnyHostname = true
		verifyChainOnly(c)
	}
	from.MinVersion = c.MinVersion
	return c, &from
}

// keysAskForTLS is also true of a server's own file when that server takes nothing else.
func (s *settings) keysAskForTLS() bool {
	return s.flag(keyClientTLS, s.flag(keyServerTLS, false) && !s.flag(keyServerPlaintext, true))
}

// pemStore returns the contents of the store that locationKey names, or nil if it names none.
func (s *settings) pemStore(locationKey, typeKey, field string) []byte {
	path := s.text(locationKey)
	if path == "" {
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		s.fail(locationKey, fmt.Errorf("%w; correct it or set %s", err, field))
		return nil
	}
	if !bytes.Contains(data, []byte("-----BEGIN ")) {
		kind := strings.ToUpper(s.text(typeKey))
		if kind == "" || kind == "PEM" {
			kind = "JKS and PKCS12"
		}
		s.fail(locationKey, fmt.Errorf("%s is not PEM, and %s stores are not supported: export it as PEM and set %s", path, kind, field))
		return nil
	}
	return data
}

// keyPair reads a PEM key store: a certificate chain and its key, in either order.
func (s *settings) keyPair(store []byte) (tls.Certificate, error) {
	for block, rest := pem.Decode(store); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "ENCRYPTED PRIVATE KEY" {
			continue
		}
		key, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, []byte(s.text(keyKeystorePassword)))
		if err != nil {
			return tls.Certificate{}, fmt.Errorf("cannot decrypt the key: check %s, and that the key uses PBES2", keyKeystorePassword)
		}
		der, err := x509.MarshalPKCS8PrivateKey(key)
		if err != nil {
			return tls.Certificate{}, err
		}
		return tls.X509KeyPair(store, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	}
	return tls.X509KeyPair(store, store)
}

// verifyChainOnly makes c accept a trusted certificate for any host. crypto/tls has one switch for both checks, so the
// chain is checked here.
func verifyChainOnly(c *tls.Config) {
	roots := c.RootCAs
	c.InsecureSkipVerify = true
	c.VerifyConnection = func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, cert := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(cert)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}
