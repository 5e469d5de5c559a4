package migrate

import (
	"strings"
	"testing"
)

func TestOnlyAnOldMappingIsConverted(t *testing.T) {
	flags, isOld := oldMapping(`{"fields":"size=q","where":"path=c:\\,v=7"}`)
	spec, err := flags.Parse()
	must(t, err)
	if got := spec.Flags(); !isOld || got.Fields != "size=q?,time=time?,prev_close=prev_close?" || strings.Count(got.Where, "=") != 2 {
		t.Errorf("got %+v", got)
	}
	if _, isOld := oldMapping(`{"flags":{}}`); isOld {
		t.Error("a mapping of format 2 counts as old")
	}
}
