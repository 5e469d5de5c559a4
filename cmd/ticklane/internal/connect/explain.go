package connect

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9"
)

// explain adds the address and the likely fix to the error of a first PING.
func (e *Endpoint) explain(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	cause := err
	if op, ok := errors.AsType[*net.OpError](err); ok && e.target.layout == standalone {
		cause = op.Err // the rest repeats the address
	}
	// Each Sentinel adds a line, and the first says enough.
	line, _, _ := strings.Cut(cause.Error(), "\n")
	return fmt.Errorf("cannot reach Redis at %s (%s): %s", e, strings.TrimSuffix(line, "."), e.fix(err))
}

func (e *Endpoint) fix(err error) string {
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	switch {
	case RefusesLogin(err):
		if says("sentinel") {
			return "set TICKLANE_SENTINEL_PASSWORD"
		}
		return "check the user in the URL, and the password there, in TICKLANE_REDIS_PASSWORD or in --redis-password-file"
	case says("max number of clients"):
		return "it has too many clients, so close some or raise its maxclients"
	case is[x509.UnknownAuthorityError](err):
		return "give the certificate of its authority with --redis-ca"
	case is[x509.HostnameError](err):
		return "use a host name that its certificate lists"
	case says("certificate required"):
		return "give a client certificate with --redis-cert and --redis-key"
	case says("cluster support disabled"):
		return "it is not a Cluster, so begin the URL with redis:// or rediss://"
	case is[*net.DNSError](err):
		return "check the host name in --redis or TICKLANE_REDIS"
	case e.target.layout == sentinel:
		return fmt.Sprintf("check that these are Sentinels, and that they know a running master named %q", e.target.master)
	case says("refused"):
		return "start redis-server, or name another server with --redis or TICKLANE_REDIS"
	// A server at maxclients hangs up, often before its reason can be read.
	case hungUp(err) && e.target.tls:
		return "it hung up, so check that it has not reached maxclients, and that it uses TLS"
	case hungUp(err):
		return "it hung up, so check that it has not reached maxclients, and begin the URL with rediss if it uses TLS"
	case e.target.tls:
		return "check the address, and that the server uses TLS"
	}
	return "check the address, and begin the URL with rediss if the server uses TLS"
}

// RefusesLogin reports whether Redis has answered, and will not take the user or the password.
func RefusesLogin(err error) bool {
	return redis.IsAuthError(err) || redis.IsPermissionError(err) || strings.Contains(err.Error(), "NOAUTH") || strings.Contains(err.Error(), "WRONGPASS")
}

func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// Advise adds the fix to an error of a client's later work, if the URL caused it.
func (e *Endpoint) Advise(err error) error {
	if _, moved := redis.IsMovedError(err); moved && e.target.layout == standalone {
		return fmt.Errorf("%w: %s is a node of a Cluster, so begin the URL with redis+cluster:// or rediss+cluster://", err, e)
	}
	return err
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
