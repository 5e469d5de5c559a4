package live

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

// marketSetting is the group's setting with its rules of time, other than the zone. Only format 2 has it.
const marketSetting = "ticker.market"

// TimeRules ask for parts of a [ticker.Market]. Each that is nil is inherited from the group. They
// need a topic of format 2. A group keeps the session and the intervals that it began with, and refuses
// others. The rest replace the group's, for the members that start from then on.
type TimeRules struct {
	Session *ticker.Session
	// Late is [ticker.ReviseLate] for a new group, and [ticker.ApplyLate] for one that began in format 1.
	Late *ticker.LateRule
	// MaxAhead is 24 hours by default, and CloseAfter 2 seconds.
	MaxAhead, CloseAfter *time.Duration
	Keeps                *ticker.Keeps
}

// storedMarket is the value of marketSetting.
type storedMarket struct {
	Session    string        `json:"session"`
	ApplyLate  bool          `json:"apply_late"`
	MaxAhead   time.Duration `json:"max_ahead_ns"`
	CloseAfter time.Duration `json:"close_after_ns"`
	Candles    string        `json:"candles"`
}

func defaultMarket(zone *time.Location, late ticker.LateRule) ticker.Market {
	return ticker.Market{Zone: zone, Late: late, MaxAhead: 24 * time.Hour, CloseAfter: 2 * time.Second, Keeps: ticker.DefaultKeeps()}
}

func (r TimeRules) over(m ticker.Market) ticker.Market {
	m.Session, m.Late, m.Keeps = *cmp.Or(r.Session, &m.Session), *cmp.Or(r.Late, &m.Late), *cmp.Or(r.Keeps, &m.Keeps)
	m.MaxAhead, m.CloseAfter = *cmp.Or(r.MaxAhead, &m.MaxAhead), *cmp.Or(r.CloseAfter, &m.CloseAfter)
	return m
}

func encodeMarket(m ticker.Market) string {
	text, _ := json.Marshal(storedMarket{m.Session.String(), m.Late == ticker.ApplyLate, m.MaxAhead, m.CloseAfter, m.Keeps.String()}) // these always encode
	return string(text)
}

func decodeMarket(text string, zone *time.Location) (*ticker.Market, error) {
	var s storedMarket
	err := json.Unmarshal([]byte(text), &s)
	session, sessionErr := ticker.ParseSession(s.Session)
	keeps, keepsErr := ticker.ParseKeeps(s.Candles)
	if err := cmp.Or(err, sessionErr, keepsErr); err != nil {
		return nil, fmt.Errorf("read the group's rules of time: %w", err)
	}
	m := &ticker.Market{Zone: zone, Session: session, MaxAhead: s.MaxAhead, CloseAfter: s.CloseAfter, Keeps: keeps}
	if s.ApplyLate {
		m.Late = ticker.ApplyLate
	}
	return m, nil
}

// marketOf returns a group's rules of time. They are nil until [Evaluate] has run as the group on a topic of format 2.
func marketOf(ctx context.Context, topic *shard.Topic, group string) (*ticker.Market, error) {
	zone, err := Zone(ctx, topic, group)
	if err != nil {
		return nil, err
	}
	text, found, err := topic.Settings(group).Get(ctx, marketSetting)
	if err != nil || !found {
		return nil, err
	}
	return decodeMarket(text, zone)
}

// agree returns the group's rules of time with those that r asks for, which are nil on a topic of format 1.
func (r TimeRules) agree(ctx context.Context, topic *shard.Topic, group string, asked *time.Location) (*ticker.Market, *time.Location, error) {
	if topic.Format() == 1 {
		if r != (TimeRules{}) {
			return nil, nil, fmt.Errorf("set the rules of time of group %q: %w", group, shard.ErrOldFormat)
		}
		zone, err := agreeOnZone(ctx, topic, group, asked)
		return nil, zone, err
	}
	if r.MaxAhead != nil && *r.MaxAhead < 0 || r.CloseAfter != nil && *r.CloseAfter < 0 {
		return nil, nil, errors.New("--max-ahead and --close-after cannot be negative")
	}
	text, err := r.first(ctx, topic, group)
	if err != nil {
		return nil, nil, err
	}
	zone, err := agreeOnZone(ctx, topic, group, asked)
	if err != nil {
		return nil, nil, err
	}
	stored, err := decodeMarket(text, zone)
	if err != nil {
		return nil, nil, err
	}
	switch wanted := r.over(*stored); {
	case wanted.Session != stored.Session:
		err = fmt.Errorf("group %q keeps the session %v, not %v: leave out --session, or use another --group", group, stored.Session, wanted.Session)
	case !slices.Equal(wanted.Keeps.Lengths(), stored.Keeps.Lengths()):
		err = fmt.Errorf("group %q stores --candles %v, and only the times can change: use another --group for other intervals", group, stored.Keeps)
	case encodeMarket(wanted) != text:
		if stored, err = decodeMarket(encodeMarket(wanted), zone); err == nil {
			err = topic.Settings(group).Set(ctx, marketSetting, encodeMarket(wanted))
		}
	}
	return stored, zone, err
}

// first stores r unless the group has rules. That comes before its zone, since one that has only a zone began in format 1.
func (r TimeRules) first(ctx context.Context, topic *shard.Topic, group string) (string, error) {
	late := ticker.ReviseLate
	began, err := IsEvaluator(ctx, topic, group)
	if began {
		late = ticker.ApplyLate
	}
	text := encodeMarket(r.over(defaultMarket(nil, late)))
	if err == nil {
		_, err = decodeMarket(text, nil)
	}
	if err != nil {
		return "", err
	}
	return topic.Settings(group).Init(ctx, marketSetting, text)
}
