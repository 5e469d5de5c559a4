// Package topology knows what a topic consists of: its slots, its outputs and groups, and the
// generations of its shards. It also spells every key. docs/format.md describes them.
//
// A slot is the keys that Redis changes, and takes back, together. What an operator or a process decides for the
// whole topic is a wish: a value with a unique stamp, of which the latest wins. A wish is made at the
// home, and every slot keeps a copy of all, as does every process. Whoever finds a slot behind the wishes
// that it knows brings it up to them, in one script. So a slot may forget any number of them, at any moment.
package topology
