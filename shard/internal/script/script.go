// Package script puts Lua scripts together from a package's own files and the parts in lib/, which all
// packages share. Every script that writes can be sent twice, as it is when a reply is lost, and takes effect once.
package script

import (
	"embed"
	"regexp"
	"slices"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
)

//go:embed lib
var lib embed.FS

// New returns the file lua/NAME.lua, after lib/base.lua. Its reply is a status, which [fault.Of] reads, and then its result.
func New(files embed.FS, name string) *resp.Script {
	s := resp.NewScript(name, read(lib, "lib/base")+read(files, "lua/"+name))
	s.Refusal = fault.Of
	return s
}

// An include line stands for a file of lib/. Lua makes a script's functions
// anew at each run, so those of a rare case are included only in its branch.
var include = regexp.MustCompile(`--#include (\w+)`)

func read(files embed.FS, name string) string {
	source, err := files.ReadFile(name + ".lua")
	if err != nil {
		panic(err)
	}
	return include.ReplaceAllStringFunc(string(source), func(line string) string {
		return read(lib, "lib/"+include.FindStringSubmatch(line)[1])
	})
}

// Page is how many items one command reads or writes, so that none holds Redis up, and Lua can unpack them.
const Page = 1000

// Write adds a command to a script's list of writes, a page at a time, unless it has no arguments. A call declares
// only the keys that it uses, since a Cluster refuses a missing one while its slot migrates.
func Write(c *resp.Call, command, key string, args ...any) {
	for some := range slices.Chunk(args, Page) {
		c.Args = append(append(c.Args, command, c.Declare(key), len(some)), some...)
	}
}
