package events

import (
	"iter"
	"slices"
)

// An audience finds the clients of one kind of event.
type audience map[interest][]*Client

// An interest is in an owner, in a symbol, or in all.
type interest struct{ owner, symbol string }

// interests returns those under which c is found for a kind. Each of its events matches one of them.
func (c *Client) interests(kind Kind) (all []interest) {
	switch {
	case !c.Of[kind]:
	case kind == Alerts && c.Owner != "":
		all = []interest{{owner: c.Owner}}
	case len(c.Symbols) == 0:
		all = []interest{{}}
	default:
		for symbol := range c.Symbols {
			all = append(all, interest{symbol: symbol})
		}
	}
	return all
}

func (a *audience) add(c *Client, kind Kind) {
	if *a == nil {
		*a = audience{}
	}
	for _, i := range c.interests(kind) {
		(*a)[i] = append((*a)[i], c)
	}
}

func (a audience) remove(c *Client, kind Kind) {
	for _, i := range c.interests(kind) {
		if left := slices.DeleteFunc(a[i], func(other *Client) bool { return other == c }); len(left) > 0 {
			a[i] = left
		} else {
			delete(a, i)
		}
	}
}

// of yields the clients that may want an event.
func (a audience) of(symbol, owner string) iter.Seq[*Client] {
	return func(yield func(*Client) bool) {
		for n, i := range [...]interest{{}, {symbol: symbol}, {owner: owner}} {
			if n > 0 && i == (interest{}) {
				continue
			}
			for _, c := range a[i] {
				if !yield(c) {
					return
				}
			}
		}
	}
}
