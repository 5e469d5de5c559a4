package calendar

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ticklane/ticklane/ticker/internal/codec"
)

// A Session is the hours of a trading day on a zone's clocks, without their end. It may cross
// midnight. The zero value is the calendar day.
type Session struct {
	// open is in seconds after midnight, and pause is what the session lacks of 24 hours.
	open, pause int32
}

// ParseSession reads a text such as "09:30-16:00" or "17:00-16:00".
func ParseSession(text string) (Session, error) {
	from, to, _ := strings.Cut(strings.ReplaceAll(text, "24:00", "00:00"), "-")
	open, openErr := time.Parse("15:04", strings.TrimSpace(from))
	end, endErr := time.Parse("15:04", strings.TrimSpace(to))
	if openErr != nil || endErr != nil {
		return Session{}, errors.New("a session is two times of day, such as 09:30-16:00")
	}
	return Session{int32(open.Hour()*3600 + open.Minute()*60), int32(open.Sub(end)/time.Second+secondsPerDay) % secondsPerDay}, nil
}

// String returns what [ParseSession] reads.
func (s Session) String() string {
	end := (s.open + secondsPerDay - s.pause) % secondsPerDay
	return fmt.Sprintf("%02d:%02d-%02d:%02d", s.open/3600, s.open/60%60, end/3600, end/60%60)
}

// AppendSession appends the stored form of s.
func AppendSession(dst []byte, s Session) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(s.open)), uint64(s.pause))
}

// ReadSession reads what [AppendSession] wrote.
func ReadSession(r *codec.Reader) Session { return Session{int32(r.Uvarint32()), int32(r.Uvarint32())} }
