package otlp

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

const (
	prefix         = "OTEL_EXPORTER_OTLP_"
	defaultTimeout = 10 * time.Second
)

// An Environment looks up a variable, as [os.Getenv] does.
type Environment func(name string) string

// Setting returns OTEL_EXPORTER_OTLP_TRACES_name, or else OTEL_EXPORTER_OTLP_name.
func (env Environment) Setting(name string) string {
	return cmp.Or(env.get("TRACES_"+name), env.get(name))
}

func (env Environment) get(name string) string { return strings.TrimSpace(env(prefix + name)) }

// invalid does not repeat the value, which may hold a secret.
func invalid(name, want string) error {
	return fmt.Errorf("%s%s is ignored: it must be %s", prefix, name, want)
}

// These return a default together with the error for a setting that they cannot use.

func (env Environment) endpoint() (*url.URL, error) {
	local := &url.URL{Scheme: "https", Host: "localhost:4318", Path: "/v1/traces"}
	if strings.EqualFold(env.Setting("INSECURE"), "true") {
		local.Scheme = "http"
	}
	text := env.Setting("ENDPOINT")
	if text == "" {
		return local, nil
	}
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return local, invalid("ENDPOINT", "a URL such as http://localhost:4318")
	}
	if u.Scheme != "http" && u.Scheme != "https" {
		u.Scheme = local.Scheme
	}
	if env.get("TRACES_ENDPOINT") == "" {
		u = u.JoinPath(local.Path)
	}
	u.User, u.RawQuery = nil, ""
	return u, nil
}

func (env Environment) header() (h http.Header, failure error) {
	h = http.Header{"User-Agent": {"ticklane"}}
	for pair := range strings.FieldsFuncSeq(env.Setting("HEADERS"), func(r rune) bool { return r == ',' }) {
		name, escaped, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(escaped)
		if name = strings.TrimSpace(name); !found || err != nil || !httpguts.ValidHeaderFieldName(name) {
			failure = fmt.Errorf("a part of %w", invalid("HEADERS", "NAME=VALUE"))
			continue
		}
		h.Set(name, strings.TrimSpace(value))
	}
	return h, failure
}

func (env Environment) timeout() (time.Duration, error) {
	text := env.Setting("TIMEOUT")
	if text == "" {
		return defaultTimeout, nil
	}
	ms, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return defaultTimeout, invalid("TIMEOUT", "a number of milliseconds")
	}
	return time.Duration(ms) * time.Millisecond, nil
}

// chooses reports whether a setting is the second of its two choices.
func (env Environment) chooses(name, usual, other string) (bool, error) {
	choice := strings.ToLower(cmp.Or(env.Setting(name), usual))
	if choice != usual && choice != other {
		return false, invalid(name, usual+" or "+other)
	}
	return choice == other, nil
}

func (env Environment) tls() (c *tls.Config, failure error) {
	c = new(tls.Config)
	if path := env.Setting("CERTIFICATE"); path != "" {
		pem, err := os.ReadFile(path)
		if roots := x509.NewCertPool(); roots.AppendCertsFromPEM(pem) {
			c.RootCAs = roots
		} else {
			failure = errors.Join(invalid("CERTIFICATE", "a PEM file"), err)
		}
	}
	if path := env.Setting("CLIENT_CERTIFICATE"); path != "" {
		own, err := tls.LoadX509KeyPair(path, env.Setting("CLIENT_KEY"))
		if err != nil {
			return c, errors.Join(failure, invalid("CLIENT_CERTIFICATE", "a PEM file that matches CLIENT_KEY"), err)
		}
		c.Certificates = []tls.Certificate{own}
	}
	return c, failure
}
