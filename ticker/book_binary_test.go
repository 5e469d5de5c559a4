package ticker

import (
	"bytes"
	"strings"
	"testing"
)

// storedBook pins the stored format of sampleBook, a field to a word.
const storedBook = "03 02 00 01 00 00 01 00 00b08ef01b000000 04 00 00 1d01 0400 0400 1d01 0600" +
	" 0a 03 0d 01"

func sampleBook() Book {
	return bookOf(
		withPrevClose(trade("1970-01-01T00:01:00Z", "2", "1"), "3"),
		trade("1970-01-01T00:02:00Z", "-1.5", "2"),
	)
}

func TestBookStoredFormat(t *testing.T) {
	want := sampleBook()
	if got, err := want.MarshalBinary(); err != nil || !bytes.Equal(got, unhex(storedBook)) {
		t.Errorf("stored as %x, %v, want %s", got, err, storedBook)
	}
	var got Book
	if err := got.UnmarshalBinary(unhex(storedBook)); err != nil || got != want {
		t.Errorf("loaded as %+v, %v, want %+v", got, err, want)
	}
	empty, _ := new(Book).MarshalBinary()
	if err := got.UnmarshalBinary(empty); err != nil || got != (Book{}) {
		t.Errorf("the empty book is loaded as %+v, %v", got, err)
	}
}

func TestUnmarshalBinaryRefuses(t *testing.T) {
	refuses := func(stored []byte, want string) {
		t.Helper()
		before := bookOf(typicalTick)
		book := before
		if err := book.UnmarshalBinary(stored); err == nil || err.Error() != "decode book: "+want {
			t.Errorf("%x: error = %v, want %s", stored, err, want)
		}
		if book != before {
			t.Errorf("%x changed the book", stored)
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
	for want, damage := range map[string]func(*Book){
		"counts do not fit in 0 ticks":            func(b *Book) { b.ticks = 0 },
		"counts do not fit in 2 ticks":            func(b *Book) { b.upticks = 1 },
		"last tick is past the latest minute":     func(b *Book) { b.minute-- },
		"open or last is outside the day's range": func(b *Book) { b.last = Int(7) },
		"volume is negative":                      func(b *Book) { b.volume = b.volume.negated() },
		"turnover without volume":                 func(b *Book) { b.volume = sum{} },
	} {
		book := sampleBook()
		damage(&book)
		stored, _ := book.MarshalBinary()
		refuses(stored, want)
	}
}

func FuzzUnmarshalBinary(f *testing.F) {
	for _, book := range []Book{{}, sampleBook(), bookOf(typicalTick)} {
		stored, _ := book.MarshalBinary()
		f.Add(stored)
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		var book Book
		if book.UnmarshalBinary(stored) != nil {
			return
		}
		if again, _ := book.MarshalBinary(); !bytes.Equal(again, stored) {
			t.Fatalf("%x is stored again as %x", stored, again)
		}
		if volume := book.Quote("X").Volume; exact(volume).Sign() < 0 {
			t.Fatalf("%x has volume %s", stored, volume)
		}
	})
}

func BenchmarkAppendBinary(b *testing.B) {
	book := bookOf(typicalTick)
	var buf []byte
	for b.Loop() {
		buf, _ = book.AppendBinary(buf[:0])
	}
	b.ReportMetric(float64(len(buf)), "bytes")
}

func BenchmarkUnmarshalBinary(b *testing.B) {
	book := bookOf(typicalTick)
	stored, _ := book.MarshalBinary()
	for b.Loop() {
		if err := book.UnmarshalBinary(stored); err != nil {
			b.Fatal(err)
		}
	}
}
