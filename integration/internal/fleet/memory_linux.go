package fleet

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// Cap kills the process, and fails its test, if it ever has more memory resident than so many MiB.
func (p *Process) Cap(mib int) *Process {
	watched := make(chan int)
	go func() {
		peak := 0
		for tick := time.Tick(10 * time.Millisecond); !p.Exited() && peak <= mib; <-tick {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)) // it may just have ended
			if _, line, found := strings.Cut(string(status), "VmHWM:"); found {
				_, _ = fmt.Sscan(line, &peak) // which is in KiB
				peak >>= 10
			}
		}
		p.Kill()
		watched <- peak
	}()
	p.t.Cleanup(func() {
		p.Kill()
		peak := <-watched
		p.t.Logf("%s has had %d MiB", p.cmd.Args[1], peak)
		if peak > mib {
			p.t.Errorf("that is more than %d MiB", mib)
		}
	})
	return p
}
