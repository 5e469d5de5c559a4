// Package entries turns a topic's plain entries into ticks, by the mapping that is stored with the topic. Users meet
// its Mapping as live.Mapping. The rest serves ticklane's own packages, and is not for users.
package entries
