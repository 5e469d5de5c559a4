package connect

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// urlPassword finds the password of a URL's user, or one among its options.
var urlPassword = regexp.MustCompile(`://[^:/@]*:([^/]*)@|[?&]\w*password=([^&]*)`)

// Reveals reports whether text is one of the passwords of c, or has a URL with one.
func (c Config) Reveals(text string) bool {
	own := append(passwordsIn(c.URL), c.Password, c.SentinelPassword)
	if password, err := readPassword(c.PasswordFile); err == nil {
		own = append(own, password)
	}
	return slices.ContainsFunc(append(passwordsIn(text), strings.TrimSpace(text)), func(s string) bool { return s != "" && slices.Contains(own, s) })
}

// passwordsIn returns each both as it is written and decoded.
func passwordsIn(text string) (passwords []string) {
	for _, match := range urlPassword.FindAllStringSubmatch(text, -1) {
		written := match[1] + match[2]
		decoded, _ := url.PathUnescape(written) // or else empty
		passwords = append(passwords, written, decoded)
	}
	return passwords
}
