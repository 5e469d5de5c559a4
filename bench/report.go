package bench

import (
	"slices"

	"github.com/ticklane/ticklane/bench/internal/harness"
)

// A Report is all that a [Driver] has found.
type Report struct {
	Config      Config              `json:"settings"`
	Environment harness.Environment `json:"environment"`
	// Release is the commit that the steps of the release have measured, if there are any.
	Release string   `json:"release,omitzero"`
	Results []Result `json:"results"`

	// rows are those that the text can describe.
	rows []harness.Row
}

// A Result has the runs of one step.
type Result struct {
	Step
	Runs []harness.Sample `json:"runs"`
}

func (r *Report) index(step Step) int {
	return slices.IndexFunc(r.Results, func(result Result) bool { return result.Step == step })
}

// find returns a step's result, which has no runs if it was not measured.
func (r *Report) find(step Step) Result {
	if i := r.index(step); i >= 0 {
		return r.Results[i]
	}
	return Result{Step: step}
}

// put replaces the result of the same step, or adds it.
func (r *Report) put(result Result) {
	if i := r.index(result.Step); i >= 0 {
		r.Results[i] = result
		return
	}
	r.Results = append(r.Results, result)
}

// ofTree returns the results of this tree, without the release's.
func (r *Report) ofTree() []Result {
	return slices.DeleteFunc(slices.Clone(r.Results), func(result Result) bool { return result.Release })
}

// under returns the results of this tree under one load.
func (r *Report) under(load Load) []Result {
	return slices.DeleteFunc(r.ofTree(), func(result Result) bool { return result.Load != load })
}
