// Package committed reads what an evaluating group has committed: states, rules, fired alerts and the trace.
// It serves ticklane's own packages, and is not for users.
package committed
