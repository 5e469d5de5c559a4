// Package records spells the records that an evaluating group takes beside its ticks, and those that it
// emits. It serves ticklane's own packages, and is not for users.
package records
