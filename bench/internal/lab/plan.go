package main

import (
	"regexp"
	"slices"

	"github.com/ticklane/ticklane/bench"
	"github.com/ticklane/ticklane/bench/internal/rows"
)

// plan has all that docs/performance.md shows.
var plan = []bench.Series{
	{Steps: withRivals(bench.Flood), Repeat: true},
	{Steps: append(inBothBuilds(frames(bench.Flood, bench.LiveTape)), bench.Step{Row: rows.PackedRedis, Load: bench.Flood, Variant: bench.LiveTape}), Repeat: true},
	{Steps: each(bench.Flood, rows.Tuned, rows.JetStream)},
	{Steps: []bench.Step{frames(bench.Flood, "masters=3")}},
	{Steps: inBothBuilds(bench.Step{Row: rows.RouterBulk, Load: bench.Flood}), Repeat: true},
	{Steps: each(bench.Flood, rows.Router, rows.TunedText, rows.Competing), Repeat: true},
	{Steps: each(bench.Drain, rows.Router, rows.TunedText, rows.Competing), Repeat: true},
	{Steps: slices.Concat(inBothBuilds(frames(bench.Low, "")), each(bench.Low, rows.PackedRedis)), Repeat: true},
	{Steps: routerWithRival(bench.Low), Repeat: true},
	{Steps: slices.Concat(inBothBuilds(frames(bench.Middle, "")), each(bench.Middle, rows.PackedRedis)), Repeat: true},
	{Steps: each(bench.Middle, rows.FramesCounting, rows.PackedJetStream)},
	{Steps: routerWithRival(bench.Middle), Repeat: true},
	{Steps: slices.Concat(inBothBuilds(frames(bench.High, "")), each(bench.High, rows.PackedRedis))},
	{Steps: []bench.Step{frames(bench.Middle, "linger=20ms")}},
	{Steps: inBothBuilds(frames(bench.Middle, "shards=256")), Repeat: true},
}

func frames(load bench.Load, variant string) bench.Step {
	return bench.Step{Row: rows.Frames, Load: load, Variant: variant}
}

func inBothBuilds(s bench.Step) []bench.Step { return []bench.Step{s, s.OfRelease()} }

func each(load bench.Load, names ...string) (steps []bench.Step) {
	for _, name := range names {
		steps = append(steps, bench.Step{Row: name, Load: load})
	}
	return steps
}

// withRivals returns frames in both builds, and the packed rivals, under one load.
func withRivals(load bench.Load) []bench.Step {
	return slices.Concat(
		inBothBuilds(frames(load, "")),
		each(load, rows.PackedRedis, rows.PackedJetStream),
	)
}

// routerWithRival returns a tuned consumer group, and the router in both builds, under one load.
func routerWithRival(load bench.Load) []bench.Step {
	return slices.Concat(each(load, rows.Tuned), inBothBuilds(bench.Step{Row: rows.Router, Load: load}))
}

// matching returns the plan with only those steps whose names match.
func matching(name *regexp.Regexp) (chosen []bench.Series) {
	unwanted := func(s bench.Step) bool { return !name.MatchString(s.String()) }
	for _, series := range plan {
		series.Steps = slices.DeleteFunc(slices.Clone(series.Steps), unwanted)
		if len(series.Steps) > 0 {
			chosen = append(chosen, series)
		}
	}
	return chosen
}
