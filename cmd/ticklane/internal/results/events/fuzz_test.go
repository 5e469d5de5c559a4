package events

import "testing"

// An event's ID is two cursors of package shard.
func FuzzID(f *testing.F) {
	f.Add(".")
	f.Add("AQAAAAEBAgME.AQAAAAEBAgMEBQYHCA")
	f.Add(".AAQAAHQEBCA") // an earlier release's
	f.Fuzz(func(t *testing.T, text string) {
		id, err := ParseID(text)
		if err != nil {
			return
		}
		for _, cursor := range id {
			if !cursor.Covers(cursor) {
				t.Errorf("%v does not cover itself", cursor)
			}
		}
		if again, err := ParseID(id.String()); err != nil || again.String() != id.String() {
			t.Errorf("%s is read back as %s, %v", id.String(), again.String(), err)
		}
	})
}
