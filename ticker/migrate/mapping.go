package migrate

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
)

// oldMapping returns flags that read plain entries as a mapping of format 1 did, if the setting has one.
//
// That knew a field only by the name that it was given, or else by its own, and took a tick without a size, a time
// or a previous close. Its lists had no way to escape a comma.
func oldMapping(setting string) (flags mapping.Flags, isOld bool) {
	var stored struct {
		Fields, Where string
		Flags         json.RawMessage
	}
	if json.Unmarshal([]byte(setting), &stored) != nil || stored.Flags != nil {
		return flags, false
	}
	names := map[string]string{"size": "size", "time": "time", "prev_close": "prev_close"}
	var pairs []string
	for pair := range strings.SplitSeq(stored.Fields, ",") {
		part, name, _ := strings.Cut(pair, "=")
		if names[part] != "" {
			names[part] = name
		} else {
			pairs = append(pairs, pair)
		}
	}
	for part, name := range names {
		if name != "none" {
			name += "?"
		}
		pairs = append(pairs, part+"="+name)
	}
	// With a space after it, a backslash escapes nothing.
	return mapping.Flags{Fields: strings.Join(pairs, " ,") + " ", Where: strings.Join(oldConditions(stored.Where), " ,") + " "}, true
}

// oldConditions were all equalities of text. One that would now compare numbers, or read as "!=", becomes a pattern.
func oldConditions(where string) (conditions []string) {
	for condition := range strings.SplitSeq(where, ",") {
		name, value, _ := strings.Cut(condition, "=")
		_, notNumber := ticker.ParseDecimal(value)
		if notNumber == nil || strings.HasSuffix(name, "!") {
			condition = name + " ~^" + regexp.QuoteMeta(value) + "$"
		}
		conditions = append(conditions, condition)
	}
	return conditions
}
