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

// An Environment says where runs were made. The hardware is that of this process.
type Environment struct {
	Server
	CPU    string `json:"cpu"`
	Cores  int    `json:"cores"`
	System string `json:"system"`
	// Versions are Go's, and those of the modules that are measured.
	Versions []string `json:"versions"`
}

// NewEnvironment describes this process and a server.
func NewEnvironment(server Server) Environment {
	return Environment{
		Server:   server,
		CPU:      processor(),
		Cores:    runtime.GOMAXPROCS(0),
		System:   runtime.GOOS + "/" + runtime.GOARCH,
		Versions: versions(),
	}
}

func processor() string {
	cpus, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if m := cpuModel.FindSubmatch(cpus); m != nil {
		return string(m[1])
	}
	return "unknown CPU"
}

func versions() []string {
	all := []string{runtime.Version()}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append([]*debug.Module{&build.Main}, build.Deps...) {
			m := measuredModule.FindStringSubmatch(module.Path)
			if m != nil && module.Replace == nil {
				all = append(all, m[1]+" "+module.Version)
			}
		}
	}
	return all
}
