package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// variable returns the name of the environment variable that stands for a flag.
func variable(flag string) string {
	return "TICKLANE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

const noVariable = "no-variable"

// ignoreVariable is for a flag whose variable is meant for the other commands that have it.
func ignoreVariable(fs *pflag.FlagSet, flag string) {
	fs.Lookup(flag).Annotations = map[string][]string{noVariable: nil}
}

// readVariables sets each flag that was not given from its variable, if that is not empty.
func readVariables(fs *pflag.FlagSet) (err error) {
	fs.VisitAll(func(f *pflag.Flag) {
		value := os.Getenv(variable(f.Name))
		if _, ignored := f.Annotations[noVariable]; ignored || f.Changed || value == "" || err != nil {
			return
		}
		if err = fs.Set(f.Name, value); err != nil {
			err = fmt.Errorf("%s: %w", variable(f.Name), err)
		}
	})
	return err
}
