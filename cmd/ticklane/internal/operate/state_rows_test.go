package operate

import (
	"strings"
	"testing"
)

func TestStatesMustBeUnicode(t *testing.T) {
	rows, err := readStateRows(strings.NewReader(`{"key":"café","state":1}`))
	if err != nil || len(rows) != 1 || *rows[0].Key != "café" {
		t.Errorf("UTF-8: got %v, %v", rows, err)
	}
	rows, err = readStateRows(strings.NewReader("{\"key\":\"caf\xe9\",\"state\":1}"))
	if err == nil || !strings.Contains(err.Error(), "not UTF-8") {
		t.Errorf("Latin-1: got %v, %v, want an error that names the encoding", rows, err)
	}
}
