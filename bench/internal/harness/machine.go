package harness

import (
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
)

var (
	cpuModel       = regexp.MustCompile(`model name\s*: (.+)`)
	measuredModule = regexp.MustCompile(`/(ticklane|go-redis|nats-server|nats\.go|watermill-redisstream)(/v\d+)?$`)
)

// CPU returns the model of this machine's processor.
func CPU() string {
	cpus, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if m := cpuModel.FindSubmatch(cpus); m != nil {
		return string(m[1])
	}
	return "unknown CPU"
}

// Versions returns Go's, and those of the modules that are measured.
func Versions() []string {
	versions := []string{runtime.Version()}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append([]*debug.Module{&build.Main}, build.Deps...) {
			m := measuredModule.FindStringSubmatch(module.Path)
			if m != nil && module.Replace == nil {
				versions = append(versions, m[1]+" "+module.Version)
			}
		}
	}
	return versions
}
