package resp

import (
	"io"
	"testing"
	"time"
)

type said string

func (s said) Error() string { return string(s) }
func (said) RedisError()     {}

func TestOnlyAnUnknownErrorThatLastsIsHopeless(t *testing.T) {
	for name, c := range map[string]struct {
		err      error
		every    time.Duration
		hopeless bool
	}{
		"an unknown one":         {said("ERR unknown command 'evalsha'"), time.Second, true},
		"the same, now and then": {said("ERR upstream failure"), time.Minute, false},
		"one that passes":        {said("LOADING Redis is loading the dataset in memory"), time.Second, false},
		"a full server":          {said("ERR Error running script: OOM command not allowed"), time.Second, false},
		"a broken link":          {io.EOF, time.Second, false},
	} {
		var streak Streak
		hopeless, now := false, time.Now()
		for range 100 {
			hopeless, now = streak.Hopeless(c.err, now), now.Add(c.every)
		}
		if hopeless != c.hopeless {
			t.Errorf("%s: hopeless is %t", name, hopeless)
		}
	}
}
