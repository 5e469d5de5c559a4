package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/committed"
	"github.com/ticklane/ticklane/ticker/live"
)

// A userEdit keeps one request's rules to their user, and within that one's limits.
type userEdit struct {
	*request
	// held has the size of the meta of each rule that the user has or may be about to have, and meta their sum.
	held map[ruleKey]int
	meta int
	// added has those of this request. Waited is set once the group has been waited for.
	added  map[ruleKey]int
	waited bool
}

// asUser runs a job while no other of that user's does.
func asUser(r *request, editor *live.Editor, job func(*live.Editor) error) error {
	select {
	case r.account.editing <- struct{}{}:
		defer func() { <-r.account.editing }()
	case <-r.ctx.Done():
		return r.ctx.Err()
	}
	if r.Method == http.MethodDelete {
		if err := r.account.change(); err != nil {
			return err
		}
	}
	u := &userEdit{request: r, added: map[ruleKey]int{}}
	defer r.account.sent(u.added)
	editor.Confine = u.confine
	return job(editor)
}

func refuseRule(code int, format string, args ...any) error {
	return live.RuleError{Err: refuse(code, format, args...)}
}

func (u *userEdit) confine(ctx context.Context, rule *ticker.Rule) error {
	if cmp.Or(rule.Owner, u.owner) != u.owner {
		return live.RuleError{Err: errOthers}
	}
	if err := u.account.change(); err != nil {
		return live.RuleError{Err: err}
	}
	if u.held == nil {
		if err := u.readHeld(ctx, time.Time{}); err != nil {
			return err
		}
	}
	rule.Owner, rule.ID = u.owner, u.choose(rule.Symbol, rule.ID)
	if err := rule.Validate(); err != nil {
		return refuseRule(http.StatusBadRequest, "with the token's owner, %w", err)
	}
	key := ruleKey{rule.Symbol, rule.ID}
	if err := u.admit(ctx, key, len(rule.Meta)); err != nil {
		return err
	}
	u.added[key] = len(rule.Meta)
	u.hold(key, len(rule.Meta))
	return nil
}

// choose returns the ID of the user's rule that is meant, or else that of a new one.
func (u *userEdit) choose(symbol, given string) string {
	for _, id := range u.ids(given) {
		if _, has := u.held[ruleKey{symbol, id}]; has {
			return id
		}
	}
	return u.stored(given)
}

func (u *userEdit) hold(key ruleKey, meta int) {
	u.meta += meta - u.held[key]
	u.held[key] = meta
}

func (u *userEdit) readHeld(ctx context.Context, seenUpTo time.Time) error {
	unseen := u.account.onTheirWay(seenUpTo) // first, or one that is taken in meanwhile would be in neither
	rules, err := committed.AllOwned(ctx, u.Topic, u.name.Group, u.owner, nil)
	if err != nil && !errors.Is(err, shard.ErrNotFound) {
		return err
	}
	u.held, u.meta = make(map[ruleKey]int, len(rules)), 0
	for _, r := range rules {
		u.hold(ruleKey{r.Symbol, r.ID}, len(r.Meta))
	}
	for key, r := range unseen {
		u.hold(key, r.meta)
	}
	for key, meta := range u.added {
		u.hold(key, meta)
	}
	return nil
}

func (u *userEdit) admit(ctx context.Context, key ruleKey, meta int) error {
	old, replaces := u.held[key]
	full := !replaces && len(u.held) >= maxOwned || meta > old && u.meta+meta-old > maxMeta
	switch {
	case full && u.waited:
		return refuseRule(http.StatusConflict, "a user has at most %d rules, with %d KiB of meta in all, counting those that the group has yet to take in or remove", maxOwned, maxMeta>>10)
	case full:
		u.waited = true
		if err := u.readHeld(ctx, awaitGroup(ctx, u.Topic, u.name.Group)); err != nil {
			return err
		}
		return u.admit(ctx, key, meta)
	case replaces:
		return nil
	}
	// The app's own IDs may happen to begin like a user's. The group would pass the rule over, and tell nobody.
	other, err := committed.Rule(ctx, u.Topic, u.name.Group, key.symbol, key.id)
	if err == nil && other.Owner != u.owner {
		return refuseRule(http.StatusConflict, "the id %q cannot be used: choose another", key.id)
	} else if errors.Is(err, shard.ErrNotFound) {
		return nil
	}
	return err
}
