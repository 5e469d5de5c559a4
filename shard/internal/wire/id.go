// Package wire defines the bytes that ticklane stores in Redis: records, the
// frames that carry them, parked messages, states and rows. It does no I/O.
package wire

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// An ID is a pair of numbers, written and ordered like the ID of a stream entry.
type ID struct{ Major, Minor uint64 }

// ParseID reads what ID.String writes.
func ParseID(s string) (ID, error) {
	major, minor, _ := strings.Cut(s, "-")
	a, errMajor := strconv.ParseUint(major, 10, 64)
	b, errMinor := strconv.ParseUint(minor, 10, 64)
	if errMajor != nil || errMinor != nil {
		return ID{}, fmt.Errorf("%q is not an ID such as 1740103201000000-42", s)
	}
	return ID{a, b}, nil
}

func (id ID) String() string {
	var buf [41]byte
	b := strconv.AppendUint(buf[:0], id.Major, 10)
	return string(strconv.AppendUint(append(b, '-'), id.Minor, 10))
}

// Compare returns -1, 0 or +1 as id is before, equal to or after other.
func (id ID) Compare(other ID) int {
	if id.Major != other.Major {
		return cmp.Compare(id.Major, other.Major)
	}
	return cmp.Compare(id.Minor, other.Minor)
}

// MarshalText returns what String returns.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads what String writes.
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}

// Previous returns the ID before a positive one.
func (id ID) Previous() ID {
	if id.Minor == 0 {
		return ID{id.Major - 1, MaxID.Minor}
	}
	return ID{id.Major, id.Minor - 1}
}

// Next returns the ID after any but the last.
func (id ID) Next() ID {
	if id.Minor == MaxID.Minor {
		return ID{id.Major + 1, 0}
	}
	return ID{id.Major, id.Minor + 1}
}

// EncodeIDs returns some that are in order as base64. Each is two uvarints: its major part less that of the one before, and its minor.
func EncodeIDs(ids []ID) string {
	var b []byte
	var before uint64
	for _, id := range ids {
		b, before = appendID(b, ID{id.Major - before, id.Minor}), id.Major
	}
	return base64.RawStdEncoding.EncodeToString(b)
}

// DecodeIDs reads what EncodeIDs wrote.
func DecodeIDs(text string) (ids []ID) {
	b, _ := base64.RawStdEncoding.DecodeString(text) // nothing else writes it
	var before uint64
	for id, rest, ok := cutID(b); ok; id, rest, ok = cutID(rest) {
		before += id.Major
		ids = append(ids, ID{before, id.Minor})
	}
	return ids
}

// MaxID is after every other ID.
var MaxID = ID{1<<64 - 1, 1<<64 - 1}

// TimeOf returns when the plain entry with this ID was added. Redis counts in
// milliseconds, but a producer that chooses its IDs may count in µs or ns.
func TimeOf(id ID) time.Time {
	switch {
	case id.Major >= 1e17:
		return time.Unix(int64(id.Major/1e9), int64(id.Major%1e9))
	case id.Major >= 1e14:
		return time.UnixMicro(int64(id.Major))
	}
	return time.UnixMilli(int64(id.Major))
}

// IDsPerSlot is added to the minor part of a record's ID for each slot before its own.
const IDsPerSlot = 1_000_000_000

// Timed reports whether the major part of a record's ID is a time. That of a timer is not, nor that of an upgraded record.
func (id ID) Timed() bool { return id.Major >= 1e9 }
