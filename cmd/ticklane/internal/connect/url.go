package connect

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// A layout is how a deployment's servers are arranged, as a URL's scheme ends.
type layout string

const (
	standalone layout = ""
	cluster    layout = "+cluster"
	sentinel   layout = "+sentinel"
)

// A target is a URL taken apart. It exists because net/url refuses a list of
// hosts, and repeats the password in its errors.
type target struct {
	layout         layout
	tls            bool
	user, password string
	credentials    credentials // takes their place, unless it is nil
	addrs          []string
	master         string // the Sentinels' name for it
	db             string
	query          url.Values
}

var urlShape = regexp.MustCompile(`^redis(s?)(\+cluster|\+sentinel)?://(?:([^/?#]*)@)?([^/?#@]+)(?:/([^?#@]*))?(?:\?([^#@]*))?$`)

// parseURL never quotes its input: in a malformed URL any part may be a password.
func parseURL(text string) (target, error) {
	m := urlShape.FindStringSubmatch(text)
	if m == nil {
		return target{}, errors.New("not a URL such as redis://HOST:PORT, redis+cluster://HOST:PORT or " +
			"redis+sentinel://HOST:PORT/MASTER (rediss for TLS; percent-encode / ? # and % in a password)")
	}
	t := target{tls: m[1] != "", layout: layout(m[2])}
	for _, err := range []error{t.readUser(m[3]), t.readHosts(m[4]), t.readQuery(m[6]), t.readPath(m[5])} {
		if err != nil {
			return target{}, err
		}
	}
	return t, nil
}

func (t *target) readUser(info string) error {
	user, password, _ := strings.Cut(info, ":")
	var badUser, badPassword error
	t.user, badUser = url.PathUnescape(user)
	t.password, badPassword = url.PathUnescape(password)
	if badUser != nil || badPassword != nil {
		return errors.New("write a % in the user or the password as %25")
	}
	return nil
}

var hostShape = regexp.MustCompile(`^(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+))(?::(\d+))?$`)

func (t *target) readHosts(list string) error {
	for host := range strings.SplitSeq(list, ",") {
		m := hostShape.FindStringSubmatch(host)
		if m == nil {
			return errors.New("an address is not HOST or HOST:PORT")
		}
		port := m[3]
		switch {
		case port == "" && t.layout == sentinel:
			port = "26379"
		case port == "":
			port = "6379"
		}
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return errors.New("a port is not between 1 and 65535")
		}
		t.addrs = append(t.addrs, net.JoinHostPort(m[1]+m[2], port))
	}
	if t.layout == standalone && len(t.addrs) > 1 {
		return errors.New("several addresses need redis+cluster:// or redis+sentinel://")
	}
	return nil
}

func (t *target) readQuery(query string) (err error) {
	if t.query, err = url.ParseQuery(query); err != nil {
		return errors.New("the options after ? are not NAME=VALUE&NAME=VALUE")
	}
	return nil
}

func (t *target) readPath(path string) error {
	t.db = strings.TrimSuffix(path, "/")
	if t.layout == sentinel {
		t.master, t.db, _ = strings.Cut(t.db, "/")
		if t.master == "" {
			t.master = t.take("master_name")
		}
		if t.master == "" {
			return errors.New("name the master, as in redis+sentinel://HOST:PORT/MASTER")
		}
	}
	switch _, err := strconv.ParseUint(t.db, 10, 31); {
	case t.db == "":
	case err != nil:
		return errors.New("the database after the last / is not a number")
	case t.layout == cluster && t.db != "0":
		return errors.New("a Cluster has only database 0")
	}
	return nil
}

// take removes an option that go-redis must not see, and returns its value.
func (t *target) take(option string) string {
	value := t.query.Get(option)
	t.query.Del(option)
	return value
}

// plainURL returns the first address, the database and the options, as
// go-redis's parsers read them.
func (t *target) plainURL() string {
	return fmt.Sprintf("redis://%s/%s?%s", t.addrs[0], t.db, t.query.Encode())
}

var secrets = regexp.MustCompile(`(rediss?(?:\+\w+)?://[^:@/\s]*:)\S*(@)|(password=)[^&\s"]*`)

// Redact hides the passwords of any Redis URLs in text.
func Redact(text string) string {
	return secrets.ReplaceAllString(text, "${1}${3}***${2}")
}
