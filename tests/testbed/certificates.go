package testbed

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"path/filepath"
	"time"
)

// Certificates are the paths of PEM files from one authority. Both the
// servers' certificate and the client's name localhost and 127.0.0.1.
type Certificates struct {
	CA, ClientCert, ClientKey string

	serverKeyStore string // the key, then the certificate
}

// NewCertificates makes a new authority each time.
func (b *Bed) NewCertificates() (*Certificates, error) {
	dir, err := b.subdir("certificates")
	if err != nil {
		return nil, err
	}
	ca, err := issue(nil)
	if err != nil {
		return nil, err
	}
	server, err := issue(ca)
	if err != nil {
		return nil, err
	}
	client, err := issue(ca)
	if err != nil {
		return nil, err
	}
	c := &Certificates{
		CA:             filepath.Join(dir, "ca.pem"),
		ClientCert:     filepath.Join(dir, "client.pem"),
		ClientKey:      filepath.Join(dir, "client.key"),
		serverKeyStore: filepath.Join(dir, "server.pem"),
	}
	return c, writeFiles(dir, map[string]string{
		"ca.pem":     ca.certPEM,
		"client.pem": client.certPEM,
		"client.key": client.keyPEM,
		"server.pem": server.keyPEM + server.certPEM,
	})
}

type identity struct {
	template        *x509.Certificate
	key             *rsa.PrivateKey
	certPEM, keyPEM string
}

// issue makes an identity that ca signs, or an authority if ca is nil.
func issue(ca *identity) (*identity, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	cert := &x509.Certificate{NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 1, 0), BasicConstraintsValid: true}
	id := &identity{template: cert, key: key}
	if ca == nil {
		ca = id
		cert.Subject, cert.IsCA, cert.KeyUsage = pkix.Name{CommonName: "testbed"}, true, x509.KeyUsageCertSign
	} else {
		cert.Subject, cert.DNSNames = pkix.Name{CommonName: "localhost"}, []string{"localhost"}
		cert.IPAddresses = []net.IP{net.ParseIP(loopback), net.ParseIP(behindProxy)}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, cert, ca.template, key.Public(), ca.key)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	id.certPEM = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}))
	id.keyPEM = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
	return id, nil
}
