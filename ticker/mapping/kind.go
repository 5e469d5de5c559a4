package mapping

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A field such as type or action tells trades from orders, quotes and cancels.

// maxKinds is how many of such a column's values are kept.
const maxKinds = 8

var (
	noTradeWords = regexp.MustCompile(`(?i)cancel|^bust|(^|[^a-z]|best|quote)(bid|ask|offer)(s|price|update)?($|[^a-z])`)
	// bookActions are what the feed of an order book does to an order.
	bookActions = regexp.MustCompile(`(?i)^([acdfmr]|add|modify|delete|remove)$`)
)

// isNoTrade reports whether such a field says that its row is a cancel, a bid or an ask.
func isNoTrade(name, kind string) bool {
	return noTradeWords.MatchString(kind) || strings.EqualFold(lastStep(name), "action") && bookActions.MatchString(kind)
}

// isOfATrade reports whether it only says what sort of trade the row is.
func isOfATrade(kind string) bool {
	return slices.Contains([]string{"buy", "sell", "b", "s", "buymarket", "sellmarket", "buylimit", "selllimit", "market", "limit"}, fold(kind))
}

var tradeLike = regexp.MustCompile(`(?i)^(t|.*trade.*|match|exec.*)$`)

// filters reports whether a condition is on a field, and whether one says which of its values count.
func (s *Spec) filters(name string) (filtered, chosen bool) {
	for _, c := range s.where {
		if fold(c.name) == fold(name) {
			filtered, chosen = true, chosen || c.operator == equal || c.operator == matches
		}
	}
	return filtered, chosen || s.Assumes(AllTrades)
}

// checkKind refuses a value that says its row is no trade, unless the mapping has chosen that.
func (s *Spec) checkKind(name, kind string) error {
	if !isNoTrade(name, kind) {
		return nil
	} else if _, chosen := s.filters(name); chosen {
		return nil
	}
	return Doubt(fmt.Sprintf("field %.64q is %.64q, which is no trade", name, kind),
		Reading{s.WithConditions(name + notEqual + kind), "to leave such ones out"},
		Reading{s.Assuming(AllTrades), "if they are trades"})
}

// kinds are the values that the ticks have had in one such column.
type kinds struct {
	name   string
	values []string
}

// noteKind is given that of a tick. An entry's rows are each judged alone, and a file's together.
func (tb *Table) noteKind(name, kind string) error {
	i := slices.IndexFunc(tb.kinds, func(k kinds) bool { return k.name == name })
	if i < 0 {
		i, tb.kinds = len(tb.kinds), append(tb.kinds, kinds{name: strings.Clone(name)})
	}
	k := &tb.kinds[i]
	if kind == "" || slices.Contains(k.values, kind) {
		return nil
	}
	refusal := tb.spec.checkKind(name, kind)
	if refusal != nil && tb.inEntry {
		return refusal
	}
	if len(k.values) < maxKinds || refusal != nil && tb.doubt == nil {
		k.values = append(k.values, strings.Clone(kind))
	}
	if filtered, chosen := tb.spec.filters(name); tb.doubt == nil && (refusal != nil || !filtered && !chosen && k.mixed()) {
		tb.doubt = func() error { return tb.kinds[i].doubt(&tb.spec) }
	}
	return nil
}

// mixed reports whether some of the values may be those of other things than trades.
func (k *kinds) mixed() bool {
	differs := func(kind string) bool { return !strings.EqualFold(kind, k.values[0]) }
	isOther := func(kind string) bool { return !isOfATrade(kind) }
	return !slices.Contains(looseKindNames, fold(k.name)) && slices.ContainsFunc(k.values, differs) && slices.ContainsFunc(k.values, isOther)
}

func (k *kinds) doubt(s *Spec) error {
	var others []string
	for _, kind := range k.values {
		if isNoTrade(k.name, kind) || !isOfATrade(kind) && !tradeLike.MatchString(kind) {
			others = append(others, k.name+notEqual+kind)
		}
	}
	var readings []Reading
	switch trade := slices.IndexFunc(k.values, tradeLike.MatchString); {
	case len(others) == len(k.values)-1 && trade >= 0 && !isNoTrade(k.name, k.values[trade]):
		readings = append(readings, Reading{s.WithConditions(k.name + equal + k.values[trade]), "to keep the trades"})
	case 0 < len(others) && len(others) < len(k.values):
		readings = append(readings, Reading{s.WithConditions(others...), "to keep the trades"})
	default:
		for _, kind := range k.values {
			if !isNoTrade(k.name, kind) {
				readings = append(readings, Reading{s.WithConditions(k.name + equal + kind), "if only those are trades"})
			}
		}
	}
	if readings == nil {
		readings = append(readings, Reading{s.WithConditions(others...), "to leave those out"})
	}
	return Doubt(fmt.Sprintf("column %.64q has the values %.32q, which may not all be trades", k.name, k.values),
		append(readings, Reading{s.Assuming(AllTrades), "if all rows are trades"})...)
}
