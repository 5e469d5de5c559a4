package connect

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func FuzzURLKeepsItsPassword(f *testing.F) {
	f.Add("redis://app:", "@host:6379/1?dial_timeout=2s")
	f.Add("rediss+sentinel://:", "@a,b:1/master/2?sentinel_username=u")
	f.Add("redis+cluster://a,b?password=", "")
	f.Fuzz(func(t *testing.T, before, after string) {
		const secret = "Hunter2Hunter2"
		login := regexp.MustCompile(`^[a-z+]+://\w*:$`).MatchString(before) && strings.Contains(after, "@")
		option := regexp.MustCompile(`^[a-z+]+://[\w,:/]+\?password=$`).MatchString(before)
		endpoint, err := Parse(Config{URL: before + secret + after})
		if said := fmt.Sprint(endpoint, err); (login || option) && strings.Contains(said, secret) {
			t.Errorf("the password is in %q", said)
		}
	})
}
