package calendar_test

import (
	"testing"
	"time"

	"github.com/ticklane/ticklane/ticker/internal/calendar"
)

// The local zone has the name in TZ if that is set, and is named UTC on a machine that has none.
func TestAZoneMayBeTheMachinesOwn(t *testing.T) {
	defer func(local *time.Location) { time.Local = local }(time.Local)
	for _, own := range []string{"Asia/Jakarta", "UTC"} {
		time.Local = time.FixedZone(own, 0)
		if _, err := calendar.LoadZone(own); err != nil {
			t.Errorf("with TZ=%s: %v", own, err)
		}
		if _, err := calendar.LoadZone("Local"); err == nil {
			t.Errorf("with TZ=%s, Local is taken for a zone", own)
		}
	}
}

func TestUTCMayBeInLowerCase(t *testing.T) {
	if zone := parse(t, "markets:\n  - zone: utc").Zone(); zone != time.UTC {
		t.Errorf("got %v", zone)
	}
}
