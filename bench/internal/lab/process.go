package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/bench"
	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/job"
	"github.com/ticklane/ticklane/bench/internal/rows"
)

// inOwnProcess gives each run new servers and a new process. It notes in env what this tree's runs have used.
func inOwnProcess(env *harness.Environment) bench.Runner {
	return func(ctx context.Context, step bench.Step, j job.Job) (_ harness.Sample, err error) {
		var private servers
		defer func() { err = errors.Join(err, private.close()) }()
		if err := private.startMasters(ctx, j.Masters); err != nil {
			return harness.Sample{}, err
		}
		out, err := runWorker(ctx, programFor(step), job.Input{Job: j, Redis: private.addrs()})
		if err == nil && !step.Release {
			note(env, out.Environment)
		}
		return out.Sample, err
	}
}

// programFor returns the command line of the one of bench/build's programs that has a step's row.
func programFor(step bench.Step) []string {
	switch {
	case step.Release:
		return []string{"worker-release"}
	case slices.ContainsFunc(rows.All, func(r harness.Row) bool { return r.Name == step.Row }):
		return []string{"worker"}
	}
	return []string{"peers", "-job"}
}

func runWorker(ctx context.Context, program []string, in job.Input) (out job.Output, err error) {
	self, err := os.Executable()
	if err != nil {
		return out, err
	}
	input, _ := json.Marshal(in) // it always encodes
	cmd := exec.CommandContext(ctx, filepath.Join(filepath.Dir(self), program[0]), program[1:]...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it deletes its files
	output, err := cmd.Output()
	if err != nil {
		return out, err
	}
	err = json.Unmarshal(output, &out)
	return out, err
}

// note keeps the first run's environment, and adds the versions that later programs bring.
// ticklane's own says nothing in a working tree, and the page has no row of watermill's.
func note(env *harness.Environment, seen harness.Environment) {
	if env.Software == "" {
		*env = seen
		env.Versions = nil
	}
	for _, version := range seen.Versions {
		shown := !strings.HasPrefix(version, "ticklane") && !strings.HasPrefix(version, "watermill")
		if shown && !slices.Contains(env.Versions, version) {
			env.Versions = append(env.Versions, version)
		}
	}
}
