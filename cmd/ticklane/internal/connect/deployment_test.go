package connect

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// certify writes a certificate for one host, which signs itself, and its key to one file.
func certify(t *testing.T, host string) (file string) {
	t.Helper()
	public, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: host}, NotAfter: time.Now().Add(time.Hour), DNSNames: []string{host}}
	if ip := net.ParseIP(host); ip != nil {
		template.DNSNames, template.IPAddresses = nil, []net.IP{ip}
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	file = filepath.Join(t.TempDir(), "both.pem")
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	must(t, os.WriteFile(file, text, 0o600))
	return file
}

// tlsServer starts a server with a second port, for TLS.
func tlsServer(t *testing.T, certFile string, args ...string) (plainAddr, tlsPort string) {
	t.Helper()
	tlsPort, err := localredis.FreePort()
	must(t, err)
	args = append([]string{"--tls-port", tlsPort, "--tls-cert-file", certFile, "--tls-key-file", certFile, "--tls-auth-clients", "no"}, args...)
	return redistest.Process(t, args...).Addr, tlsPort
}

// tlsCluster starts a Cluster of one node, which announces its IP address.
func tlsCluster(t *testing.T, certFile string) (tlsPort string) {
	t.Helper()
	addr, tlsPort := tlsServer(t, certFile, "--cluster-enabled", "yes",
		"--tls-cluster", "yes", "--tls-ca-cert-file", certFile, "--cluster-announce-ip", "127.0.0.1")
	node := redistest.Client(t, addr)
	must(t, node.ClusterAddSlotsRange(t.Context(), 0, 16383).Err())
	redistest.Eventually(t, "the Cluster is up", func() bool { return strings.Contains(node.ClusterInfo(t.Context()).Val(), "cluster_state:ok") })
	return tlsPort
}

func TestClusterThatAnnouncesAddressesWithACertificateForItsName(t *testing.T) {
	t.Parallel()
	cert := certify(t, "localhost")
	port := tlsCluster(t, cert)
	expect(t, Config{URL: "rediss+cluster://localhost:" + port, CAFile: cert}, "")
	expect(t, Config{URL: "rediss+cluster://127.0.0.1:" + port, CAFile: cert}, "a host name that its certificate lists")
	expect(t, Config{URL: "rediss+cluster://localhost:" + port + ",127.0.0.1:" + port, CAFile: certify(t, "localhost")}, "--redis-ca")
}

func TestClusterIsReadFromItsMasters(t *testing.T) {
	t.Parallel()
	c := redistest.NewReplicatedCluster(t)
	c.Steady(t)
	// A replica is announced only once it has been sent something.
	must(t, c.Client(t).Set(t.Context(), "{a}", "v", 0).Err())
	redistest.Eventually(t, "a replica is announced", func() bool {
		slots, _ := redistest.Client(t, c.Masters[0].Addr).ClusterSlots(t.Context()).Result() //nolint:staticcheck // it is what the client asks
		return slices.ContainsFunc(slots, func(s redis.ClusterSlot) bool { return len(s.Nodes) > 1 })
	})
	for _, option := range []string{"read_only", "route_randomly", "route_by_latency"} {
		e, err := Parse(Config{URL: "redis+cluster://" + c.Masters[0].Addr + "?" + option + "=true"})
		must(t, err)
		rdb, err := e.Open(t.Context())
		must(t, err)
		for key := range strings.SplitSeq("abcdefghijklmnopqrstuvwxyz", "") {
			must(t, rdb.HGetAll(t.Context(), key).Err())
		}
		must(t, rdb.Close())
		for _, replica := range c.Replicas {
			if n := redistest.Figure(t, redistest.Client(t, replica.Addr), "Stats", "keyspace_misses"); n > 0 {
				t.Fatalf("with %s, a replica was read %v times", option, n)
			}
		}
	}
}

func TestServerWithTooManyClients(t *testing.T) {
	t.Parallel()
	cert := certify(t, "127.0.0.1")
	addr, tlsPort := tlsServer(t, cert)
	must(t, redistest.Client(t, addr).ConfigSet(t.Context(), "maxclients", "1").Err())
	expect(t, Config{URL: "redis://" + addr}, "maxclients")
	expect(t, Config{URL: "rediss://127.0.0.1:" + tlsPort, CAFile: cert}, "maxclients")
}

func TestRenewedClientCertificate(t *testing.T) {
	t.Parallel()
	server, old, renewed := certify(t, "127.0.0.1"), certify(t, "old"), certify(t, "renewed")
	_, port := tlsServer(t, server, "--tls-auth-clients", "yes", "--tls-ca-cert-file", renewed)
	e, err := Parse(Config{URL: "rediss://127.0.0.1:" + port, CAFile: server, CertFile: old, KeyFile: old})
	must(t, err)
	must(t, os.Rename(renewed, old))
	rdb, err := e.Open(t.Context())
	must(t, err)
	must(t, rdb.Close())
}

func TestPasswordFile(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "password")
	refuses := func(c Config, want string) {
		t.Helper()
		if _, err := Parse(c); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%+v gives %v, want %q", c, err, want)
		}
	}
	refuses(Config{URL: "redis://h", PasswordFile: file}, "no such file")
	refuses(Config{URL: "redis://h", PasswordFile: t.TempDir()}, "not a regular file")
	for text, want := range map[string]string{"\n": "is empty", strings.Repeat("hunter2", 10_000): "at most 64 KiB"} {
		must(t, os.WriteFile(file, []byte(text), 0o600))
		refuses(Config{URL: "redis://h", PasswordFile: file}, want)
	}
	must(t, os.WriteFile(file, []byte("hunter2\r\n"), 0o600))
	refuses(Config{URL: "redis://:hunter1@h", PasswordFile: file}, "give no password")

	user := []string{"--user", "app", "on", ">hunter2", "~*", "+@all"}
	nodes, sentinels := redistest.NewCluster(t, user...).Addrs(), redistest.NewFailover(t, user...).Addrs()
	for _, url := range []string{"redis+cluster://app@" + nodes[0], "redis+sentinel://app@" + sentinels[0] + "/" + redistest.MasterName} {
		e, err := Parse(Config{URL: url, PasswordFile: file})
		must(t, err)
		rdb, err := e.Open(t.Context())
		must(t, err)
		if who, err := rdb.Do(t.Context(), "ACL", "WHOAMI").Text(); who != "app" {
			t.Errorf("%s logs in as %q, %v", url, who, err)
		}
		must(t, rdb.Close())
	}
}
