package ticker

import (
	"bytes"
	"strings"
	"testing"
)

// storedBook pins the stored format of sampleBook, a field to a word.
const storedBook = "03 02 00 01 00 00 01 00 00b08ef01b000000 04 00 00 1d01 0400 0400 1d01 0600" +
	" 0a 03 0d 01"

func sampleBook() book {
	return bookOf(
		withPrevClose(trade("1970-01-01T00:01:00Z", "2", "1"), "3"),
		trade("1970-01-01T00:02:00Z", "-1.5", "2"),
	)
}

func TestBookStoredFormat(t *testing.T) {
	want := sampleBook()
	if got := appendBook(nil, &want); !bytes.Equal(got, unhex(storedBook)) {
		t.Errorf("stored as %x, want %s", got, storedBook)
	}
	var got book
	if err := got.load(unhex(storedBook)); err != nil || got != want {
		t.Errorf("loaded as %+v, %v, want %+v", got, err, want)
	}
	empty := appendBook(nil, new(book))
	if err := got.load(empty); err != nil || got != (book{}) {
		t.Errorf("the empty book is loaded as %+v, %v", got, err)
	}
}

func (b *book) load(stored []byte) error {
	r := reader{buf: stored}
	*b = r.book()
	return r.finish()
}

func TestDamagedBookIsRefused(t *testing.T) {
	refuses := func(stored []byte, want string) {
		t.Helper()
		if err := new(book).load(stored); err == nil || err.Error() != want {
			t.Errorf("%x: error = %v, want %s", stored, err, want)
		}
	}

	for n := range unhex(storedBook) {
		refuses(unhex(storedBook)[:n], "ends too early")
	}
	refuses(unhex(storedBook+"00"), "trailing bytes: 1")
	for _, tc := range []struct{ from, to, want string }{
		{"03 02", "07 02", "unknown flags 0x07"},
		{" 04 ", " 8080808010 ", "malformed varint"},
		{"1d01", "1401", "decimal with 1 places ends in a zero"},
		{"1d01", "1d00", "whole prices are stored with places"},
		{"0a 03", "8802", "malformed sum"},
		{"0a 03", "01", "malformed sum"},
		{"0a 03", "12 0300", "malformed sum"},
		{"0a 03", "30 0030ef7dba02", "malformed sum"},
	} {
		refuses(unhex(strings.ReplaceAll(storedBook, tc.from, tc.to)), tc.want)
	}
	for want, damage := range map[string]func(*book){
		"counts do not fit in 0 ticks":            func(b *book) { b.ticks = 0 },
		"counts do not fit in 2 ticks":            func(b *book) { b.upticks = 1 },
		"last tick is past the latest minute":     func(b *book) { b.minute-- },
		"open or last is outside the day's range": func(b *book) { b.last = Int(7) },
		"volume is negative":                      func(b *book) { b.volume = b.volume.negated() },
		"turnover without volume":                 func(b *book) { b.volume = sum{} },
	} {
		bk := sampleBook()
		damage(&bk)
		stored := appendBook(nil, &bk)
		refuses(stored, want)
	}
}

func FuzzStoredBook(f *testing.F) {
	for _, bk := range []book{{}, sampleBook(), bookOf(typicalTick)} {
		stored := appendBook(nil, &bk)
		f.Add(stored)
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		var bk book
		if bk.load(stored) != nil {
			return
		}
		if again := appendBook(nil, &bk); !bytes.Equal(again, stored) {
			t.Fatalf("%x is stored again as %x", stored, again)
		}
		if volume := bk.quote("X").Volume; exact(volume).Sign() < 0 {
			t.Fatalf("%x has volume %s", stored, volume)
		}
	})
}

func BenchmarkStoreBook(b *testing.B) {
	bk := bookOf(typicalTick)
	var buf []byte
	for b.Loop() {
		buf = appendBook(buf[:0], &bk)
	}
	b.ReportMetric(float64(len(buf)), "bytes")
}

func BenchmarkLoadBook(b *testing.B) {
	bk := bookOf(typicalTick)
	stored := appendBook(nil, &bk)
	for b.Loop() {
		if err := bk.load(stored); err != nil {
			b.Fatal(err)
		}
	}
}
