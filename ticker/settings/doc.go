// Package settings has what the members of an evaluating group must agree on, and so is stored with the group: its
// zone, its other rules of time, and who wants its quotes. It serves ticklane's own packages, and is not for users.
package settings
