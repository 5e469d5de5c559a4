package connect

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// urlPassword finds the password of a URL's user, or one among its options.
var urlPassword = regexp.MustCompile(`://[^:/@]*:([^/]*)@|[?&]\w*password=([^&]*)`)

// distinctLength is from which length a password is not part of another text by chance.
const distinctLength = 8

// Reveals reports whether text has one of the passwords of c. A short one counts only as all of the text, or in a URL.
func (c Config) Reveals(text string) bool {
	own := append(passwordsIn(c.URL), c.Password, c.SentinelPassword)
	if password, err := readPassword(c.PasswordFile); err == nil {
		own = append(own, password)
	}
	exact := append(passwordsIn(text), strings.TrimSpace(text))
	return slices.ContainsFunc(own, func(password string) bool {
		return password != "" && slices.Contains(exact, password) || len(password) >= distinctLength && strings.Contains(text, password)
	})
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
