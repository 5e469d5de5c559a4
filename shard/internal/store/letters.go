package store

import (
	"context"
	"iter"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var answerScript = newScript("answer")

// letterPage is smaller than page because a letter can have a megabyte.
const letterPage = 100

// What an entry of a lane's inbox asks for, as the name of its only field.
const (
	// Revive carries a letter that was skipped, to be handled after all.
	Revive = "revive"
	// Retry and Drop carry the ID of a held letter.
	Retry = "retry"
	Drop  = "drop"
)

// A Request is an operator's word to the owner of a shard.
type Request struct {
	Entry  string // its ID in the inbox
	Action string
	Letter wire.Letter
}

// Requests returns the first requests of the inbox.
func (l Lane) Requests(ctx context.Context) ([]Request, error) { return l.requestsFrom(ctx, "-") }

func (l Lane) requestsFrom(ctx context.Context, from string) ([]Request, error) {
	messages, err := l.Topic.rdb.XRangeN(ctx, l.key(partInbox), from, "+", letterPage).Result()
	requests := make([]Request, len(messages))
	for i, m := range messages {
		r := &requests[i]
		r.Entry = m.ID
		for r.Action = range m.Values {
			if r.Letter, err = wire.DecodeLetter(text(m, r.Action)); err != nil {
				return nil, CorruptError{err}
			}
		}
	}
	return requests, err
}

// Dropped returns the IDs of the held letters that the owner has yet to drop.
func (l Lane) Dropped(ctx context.Context) (map[wire.ID]bool, error) {
	dropped := map[wire.ID]bool{}
	for from, more := "-", l.Shard != Plain; more; {
		requests, err := l.requestsFrom(ctx, from)
		if err != nil {
			return nil, err
		}
		for _, r := range requests {
			if from = "(" + r.Entry; r.Action == Drop {
				dropped[r.Letter.ID] = true
			}
		}
		more = len(requests) == letterPage
	}
	return dropped, nil
}

// Parked yields the lane's parked letters, in no order.
func (l Lane) Parked(ctx context.Context) iter.Seq2[wire.Letter, error] {
	return func(yield func(wire.Letter, error) bool) {
		for field, err := range l.scan(ctx, partParked) {
			var letter wire.Letter
			if err == nil {
				if letter, err = wire.DecodeLetter(field.Value); err != nil {
					err = CorruptError{err}
				}
			}
			if !yield(letter, err) {
				return
			}
		}
	}
}

// A DeadLetter is one that is held, or was skipped.
type DeadLetter struct {
	wire.Letter
	Lane  Lane
	entry string // its ID in the dead-letter stream, if it was skipped
}

// Dead yields the lane's held letters, then the skipped ones, oldest first. It
// leaves out those that die meanwhile, so a caller that retries them comes to an end.
func (l Lane) Dead(ctx context.Context) iter.Seq2[DeadLetter, error] {
	return func(yield func(DeadLetter, error) bool) {
		dropped, err := l.Dropped(ctx)
		if err != nil {
			yield(DeadLetter{}, err)
			return
		}
		for letter, err := range l.Parked(ctx) {
			if (letter.Held && !dropped[letter.ID] || err != nil) && !yield(DeadLetter{Letter: letter, Lane: l}, err) {
				return
			}
		}
		last, err := l.Topic.rdb.XRevRangeN(ctx, l.key(partDead), "+", "-", 1).Result()
		for from, messages := "-", last; len(messages) > 0 && from != "("+last[0].ID; {
			messages, err = l.Topic.rdb.XRangeN(ctx, l.key(partDead), from, last[0].ID, letterPage).Result()
			for _, m := range messages {
				letter, err := wire.DecodeLetter(text(m, "letter"))
				if from = "(" + m.ID; !yield(DeadLetter{letter, l, m.ID}, err) {
					return
				}
			}
		}
		if err != nil {
			yield(DeadLetter{}, err)
		}
	}
}

// Retry has the lane's owner try the letter again.
func (d DeadLetter) Retry(ctx context.Context) error {
	if d.Held {
		return d.answer(ctx, Retry, wire.Letter{ID: d.ID}.Encode())
	}
	d.Forgive()
	return d.answer(ctx, Revive, d.Encode())
}

// Drop deletes the letter, or has its owner do so if it is held.
func (d DeadLetter) Drop(ctx context.Context) error {
	if d.Held {
		return d.answer(ctx, Drop, wire.Letter{ID: d.ID}.Encode())
	}
	return d.answer(ctx, "", nil)
}

func (d DeadLetter) answer(ctx context.Context, action string, letter []byte) error {
	_, err := d.Lane.Topic.run(ctx, answerScript.call(d.Lane.keys(partProgress, partDead, partInbox), d.entry, action, letter))
	return err
}
