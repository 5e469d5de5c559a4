//go:build unix

package docs_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	httpFlag = regexp.MustCompile(`--http :?(\d+)`)
	// These are the ways in which a line can name a place outside its session.
	namedHost     = regexp.MustCompile(`://([^/\s'"]+)|((?:localhost|\d+\.\d+\.\d+\.\d+):\d+)`)
	absolutePath  = regexp.MustCompile(`(?:^|[\s'"=<>])((?:/|~|\.\./)[^\s'";]*)`)
	otherListener = regexp.MustCompile(`--http[ =]\S\S|--port \d|--serve|redis-cli.* -[hps] |unset |TICKLANE_(?:HTTP|REDIS=(?:\s|$))`)
)

// places stand in for the hosts, ports and folders that the pages name.
type places struct {
	// standIns are pairs of a text and its replacement.
	standIns []string
	// opened are the addresses of what the test has started.
	opened []string
}

// open records an address of the test's own, and the names that it stands for.
func (p *places) open(addr string, names ...string) {
	p.opened = append(p.opened, addr)
	for _, name := range names {
		scheme, _, hasScheme := strings.Cut(name, "://")
		switch {
		case !hasScheme:
			p.standIns = append(p.standIns, name, addr)
		case scheme == "redis":
			p.standIns = append(p.standIns, name, "redis://"+addr)
		default:
			p.standIns = append(p.standIns, name, "http://"+addr)
		}
	}
}

// replace puts the stand-ins into a text, which must then name no other host.
func (p *places) replace(text string) (string, error) {
	text = strings.NewReplacer(p.standIns...).Replace(text)
	for _, m := range namedHost.FindAllStringSubmatch(text, -1) {
		if !slices.Contains(p.opened, m[1]+m[2]) {
			return "", fmt.Errorf("nothing stands in for the host %s", m[1]+m[2])
		}
	}
	return text, nil
}

// redirect returns a line that reaches only the test's own places. If the line listens,
// it now takes any free port, and port is the one that the page has in mind.
func (p *places) redirect(line string) (redirected, port string, err error) {
	line, err = p.replace(line)
	if err != nil {
		return "", "", err
	}
	if m := httpFlag.FindStringSubmatch(line); m != nil {
		line, port = strings.Replace(line, m[0], "--http 0", 1), m[1]
	} else if strings.Contains(line, "ticklane serve") {
		line, port = strings.Replace(line, "ticklane serve", "ticklane serve --http 0", 1), "8080"
	}

	for _, m := range absolutePath.FindAllStringSubmatch(line, -1) {
		if m[1] != "/dev/null" {
			return "", "", fmt.Errorf("nothing stands in for the path %s", m[1])
		}
	}
	others := strings.Replace(line, "--http 0", "", 1)
	if m := otherListener.FindString(others); m != "" {
		return "", "", fmt.Errorf("%q may choose an address that is not the test's", m)
	}
	if strings.Contains(line, "curl ") && !strings.Contains(line, "http://") {
		return "", "", fmt.Errorf("curl has no URL of the test's in: %s", line)
	}
	return line, port, nil
}
