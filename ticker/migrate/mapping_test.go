package migrate

import (
	"testing"

	"github.com/ticklane/ticklane/ticker/mapping"
)

func TestOnlyAnOldMappingIsConverted(t *testing.T) {
	flags, isOld := oldMapping(`{"fields":"size=q","where":"n!=5,path=c:\\,v=7.5"}`)
	spec, err := flags.Parse()
	must(t, err)
	if got := spec.Flags(); !isOld || got.Fields != "size=q?,time=time?,prev_close=prev_close?" || got.Where != `n! ~^5$,path=c:\ ,v~^7\.5$` {
		t.Errorf("got %+v", got)
	}
	for where, same := range map[string]bool{`v=7.5,n!=5,path=c:\ `: true, `v~7.5,n!=5,path=c:\ `: false, `v=7.5,n!=5`: false} {
		given, err := mapping.Flags{Fields: "size=q", Where: where}.Parse()
		must(t, err)
		if given.Like(spec) != same {
			t.Errorf("a member with --where %s agrees with it: %t", where, !same)
		}
	}
	if _, isOld := oldMapping(`{"flags":{}}`); isOld {
		t.Error("a mapping of format 2 counts as old")
	}
}
