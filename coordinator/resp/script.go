package resp

import (
	"crypto/sha1"
	"encoding/hex"
)

// A Script is a Lua script.
type Script struct {
	Name, Source, SHA string
	// Refusal, if set, tells a reply that stands for an error.
	Refusal func(Reply) error
}

// NewScript returns a script. Its name is for people.
func NewScript(name, source string) *Script {
	sum := sha1.Sum([]byte(source))
	return &Script{Name: name, Source: source, SHA: hex.EncodeToString(sum[:])}
}

// Call returns a run of the script.
func (s *Script) Call(keys []string, args ...any) *Call {
	return &Call{Script: s, Keys: keys, Args: args}
}
