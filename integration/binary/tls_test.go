//go:build unix

package binary_test

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// The server is like a managed one: TLS under a private authority, an ACL user
// with a password, and neither CONFIG nor INFO.
func TestManagedServer(t *testing.T) {
	t.Parallel()
	const password = "hunter2"
	r := &rig{TB: t}
	authority := r.certify(&x509.Certificate{Subject: pkix.Name{CommonName: "authority"}, IsCA: true, BasicConstraintsValid: true}, nil)
	server := r.certify(&x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}, authority)
	port, err := localredis.FreePort()
	r.must(err)
	redistest.Process(t, "--tls-port", port, "--tls-cert-file", server.file, "--tls-key-file", server.keyFile, "--tls-auth-clients", "no",
		"--user", "default", "off", "--user", "app", "on", ">"+password, "~ticklane:*", "~"+topic, "&ticklane:*", "+@all", "-config", "-info")

	start := func(line string, args ...string) *fleet.Process {
		cmd := fleet.Ticklane(t, append(strings.Fields(line), args...)...)
		cmd.Env = []string{"TICKLANE_REDIS=rediss://app@127.0.0.1:" + port, "TICKLANE_REDIS_PASSWORD=" + password}
		return fleet.Start(t, cmd)
	}
	untrusting := start("status")
	untrusting.Wait(1)
	r.wantText(untrusting.Stderr(), "--redis-ca")

	ticks := r.tickFile(1000, "")
	for _, line := range []string{"generate --ticks 1000 --shards 2", "evaluate --drain --log-level debug", "status", "verify " + ticks} {
		p := start(line, "--redis-ca", authority.file)
		if out := p.Wait(0) + p.Stderr(); strings.Contains(out, password) {
			t.Errorf("%s showed the password:\n%s", line, out)
		}
	}
}

type certificate struct {
	*x509.Certificate
	key           *ecdsa.PrivateKey
	file, keyFile string
}

// certify has an issuer sign a new certificate. With none, it signs itself.
func (r *rig) certify(template *x509.Certificate, issuer *certificate) *certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	r.must(err)
	template.NotAfter = time.Now().Add(time.Hour)
	c := &certificate{Certificate: template, key: key}
	issuer = cmp.Or(issuer, c)
	write := func(kind string, der []byte, err error) string {
		r.must(err)
		path := filepath.Join(r.TempDir(), "file.pem")
		r.must(os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	signed, signErr := x509.CreateCertificate(rand.Reader, template, issuer.Certificate, key.Public(), issuer.key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	c.file, c.keyFile = write("CERTIFICATE", signed, signErr), write("PRIVATE KEY", private, keyErr)
	return c
}
