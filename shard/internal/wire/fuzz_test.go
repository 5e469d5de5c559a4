package wire

import (
	"bytes"
	"testing"
)

func FuzzStoredValues(f *testing.F) {
	f.Add(string(Timers{{Name: "unpaid", At: 5, Value: []byte("v"), Number: 1}}.Encode()))
	f.Add(string(Message{ID: ID{Major: 1}, Key: []byte("k"), Attempts: 2}.Encode()))
	f.Add(string(AppendFields(nil, []string{"order", "7", "value", ""})))
	f.Add(string(AppendFields(nil, []string{"a name alone"})))
	f.Add("1740103201000250-41")
	f.Fuzz(func(t *testing.T, text string) {
		_, _, _ = DecodeIDs(text), ParseHeader(text), DecodeRow(text)
		if fields := DecodeFields([]byte(text)); len(fields)%2 != 0 {
			t.Errorf("the fields %q are not pairs", fields)
		}
		if timers, err := DecodeTimers(text); err == nil {
			if again, err := DecodeTimers(string(timers.Encode())); err != nil || !bytes.Equal(again.Encode(), timers.Encode()) {
				t.Errorf("%+v is read back as %+v, %v", timers, again, err)
			}
		}
		if message, err := DecodeMessage(text); err == nil {
			if again, err := DecodeMessage(string(message.Encode())); err != nil || !bytes.Equal(again.Encode(), message.Encode()) {
				t.Errorf("%+v is read back as %+v, %v", message, again, err)
			}
		}
		if id, err := ParseID(text); err == nil {
			if again, err := ParseID(id.String()); err != nil || again != id {
				t.Errorf("%v is read back as %v, %v", id, again, err)
			}
		}
	})
}
