package resp

import (
	"iter"
	"strconv"
	"time"
)

// A Reply is a value of RESP2 or RESP3. Where it is of another kind than a
// method expects, that returns a zero value.
type Reply struct{ Value any }

// IsNil reports whether r is the null reply.
func (r Reply) IsNil() bool { return r.Value == nil }

// Text returns a string.
func (r Reply) Text() string {
	s, _ := r.Value.(string)
	return s
}

// Int returns a number, also one that came as a string.
func (r Reply) Int() int64 {
	switch v := r.Value.(type) {
	case int64:
		return v
	case float64:
		return int64(v)
	}
	return Number(r.Text())
}

// Len returns the length of a list.
func (r Reply) Len() int {
	list, _ := r.Value.([]any)
	return len(list)
}

// At returns an item of a list.
func (r Reply) At(i int) Reply {
	if list, _ := r.Value.([]any); 0 <= i && i < len(list) {
		return Reply{list[i]}
	}
	return Reply{}
}

// Rest returns a list without its first item.
func (r Reply) Rest() Reply {
	if list, _ := r.Value.([]any); len(list) > 0 {
		return Reply{list[1:]}
	}
	return Reply{}
}

// Items yields those of a list.
func (r Reply) Items() iter.Seq[Reply] {
	return func(yield func(Reply) bool) {
		for i := 0; i < r.Len() && yield(r.At(i)); {
			i++
		}
	}
}

// Texts returns a list of strings.
func (r Reply) Texts() []string {
	texts := make([]string, r.Len())
	for i := range texts {
		texts[i] = r.At(i).Text()
	}
	return texts
}

// Pairs yields a map, a list of pairs, or a list of names and values in turn.
func (r Reply) Pairs() iter.Seq2[string, Reply] {
	return func(yield func(string, Reply) bool) {
		pairs, _ := r.Value.(map[any]any)
		for name, value := range pairs {
			if !yield(Reply{name}.Text(), Reply{value}) {
				return
			}
		}
		for i := 0; i < r.Len(); i++ {
			name, value := r.At(i).At(0), r.At(i).At(1)
			if name.IsNil() {
				name, value = r.At(i), r.At(i+1)
				i++
			}
			if !yield(name.Text(), value) {
				return
			}
		}
	}
}

// Field returns the last value of this name among the pairs.
func (r Reply) Field(name string) (value Reply) {
	for n, v := range r.Pairs() {
		if n == name {
			value = v
		}
	}
	return value
}

// Fields returns pairs of strings.
func (r Reply) Fields() map[string]string {
	fields := map[string]string{}
	for name, value := range r.Pairs() {
		fields[name] = value.Text()
	}
	return fields
}

// Time reads seconds and microseconds, as TIME gives them.
func (r Reply) Time() time.Time { return time.Unix(r.At(0).Int(), r.At(1).Int()*1000) }

// Number reads a count that a script or Redis wrote. An absent one is 0.
func Number(s string) int64 {
	n, _ := strconv.ParseInt(s, 10, 64)
	return n
}
