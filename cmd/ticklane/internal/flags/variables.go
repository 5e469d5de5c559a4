package flags

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// Variable returns the name of the environment variable that stands for a flag.
func Variable(flag string) string {
	return "TICKLANE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

const noVariable, fromVariable = "no-variable", "from-variable"

// IgnoreVariable is for a flag whose variable is meant for the other commands that have it.
func IgnoreVariable(fs *pflag.FlagSet, flag string) {
	fs.Lookup(flag).Annotations = map[string][]string{noVariable: nil}
}

// ReadVariables sets each flag that was not given from its variable, if that is not empty.
func ReadVariables(fs *pflag.FlagSet) (err error) {
	fs.VisitAll(func(f *pflag.Flag) {
		value := os.Getenv(Variable(f.Name))
		if _, ignored := f.Annotations[noVariable]; ignored || f.Changed || value == "" || err != nil {
			return
		}
		_ = fs.SetAnnotation(f.Name, fromVariable, nil) // the flag exists
		if err = fs.Set(f.Name, value); err != nil {
			err = fmt.Errorf("%s: %w", Variable(f.Name), err)
		}
	})
	return err
}

// Typed reports whether a flag was on the command line.
func Typed(fs *pflag.FlagSet, flag string) bool {
	_, byVariable := fs.Lookup(flag).Annotations[fromVariable]
	return fs.Changed(flag) && !byVariable
}
