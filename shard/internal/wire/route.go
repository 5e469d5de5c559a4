package wire

import "github.com/cespare/xxhash/v2"

// A Hash is the part of a key's hash that gives its slot and its shard.
type Hash uint32

// HashOf returns that of a key.
func HashOf(key string) Hash { return Hash(xxhash.Sum64String(key) >> 32) }

// Among returns which of n equal parts has the hash. If n is a multiple of m,
// each of n parts lies within one of m.
func (h Hash) Among(n int) int { return int(uint64(h) * uint64(n) >> 32) }

// FirstHash returns the lowest hash of one of n parts, or 2³² for the part after the last.
func FirstHash(part, n int) uint64 { return (uint64(part)<<32 + uint64(n) - 1) / uint64(n) }
