package connect

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

// tlsConfig returns nil unless wanted. It sets no ServerName, so each node of
// a deployment is checked against the name by which it is dialled.
func (c Config) tlsConfig(wanted bool) (*tls.Config, error) {
	switch {
	case !wanted && c.CAFile+c.CertFile+c.KeyFile != "":
		return nil, errors.New("--redis-ca, --redis-cert and --redis-key need TLS: begin the URL with rediss")
	case !wanted:
		return nil, nil
	case (c.CertFile == "") != (c.KeyFile == ""):
		return nil, errors.New("give --redis-cert and --redis-key together")
	}

	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		pem, err := os.ReadFile(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("--redis-ca: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--redis-ca: %s holds no PEM certificate", c.CAFile)
		}
	}
	if c.CertFile != "" {
		cert, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("--redis-cert and --redis-key: %w", err)
		}
		config.Certificates = []tls.Certificate{cert}
	}
	return config, nil
}
