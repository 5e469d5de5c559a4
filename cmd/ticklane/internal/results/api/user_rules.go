package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/committed"
	"github.com/ticklane/ticklane/ticker/live"
)

type ruleKey struct{ symbol, id string }

// A userEdit keeps one request's rules to their user, and within that one's limit.
type userEdit struct {
	*request
	// owned has the rules that the group has committed, once they have been read, and added those that this request adds to them.
	owned map[ruleKey]bool
	added int
	// unseen is how many more may be on their way. Settled is set once the group has been waited for.
	unseen  int
	settled bool
	// superseded are the rules without the prefix, whose places some with it have taken.
	superseded []ticker.Rule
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
	u := &userEdit{request: r}
	editor.Check = u.check
	err := job(editor)
	r.account.sent.Add(int64(u.added))
	if err != nil {
		return err
	}
	return editor.DeleteEach(r.ctx, u.superseded)
}

func (u *userEdit) check(ctx context.Context, rule *ticker.Rule) error {
	if cmp.Or(rule.Owner, u.owner) != u.owner {
		return errOthers
	}
	given := ruleKey{rule.Symbol, rule.ID}
	if rule.Owner = u.owner; rule.ID != "" {
		rule.ID = u.stored(rule.ID)
	}
	if err := rule.Validate(); err != nil {
		return refuse(http.StatusBadRequest, "with the token's owner, %w", err)
	}
	if err := u.account.change(); err != nil {
		return err
	}
	if u.owned == nil {
		if err := u.readOwned(ctx); err != nil {
			return err
		}
	}
	supersedes := given.id != rule.ID && u.owned[given]
	if !u.owned[ruleKey{rule.Symbol, rule.ID}] {
		if err := u.add(ctx, rule, supersedes); err != nil {
			return err
		}
	}
	if supersedes {
		delete(u.owned, given)
		u.superseded = append(u.superseded, ticker.Rule{Symbol: given.symbol, ID: given.id, Owner: u.owner})
	}
	return nil
}

func (u *userEdit) readOwned(ctx context.Context) error {
	u.unseen = int(u.account.sent.Load() - u.account.seen.Load()) // first, or one that is taken in meanwhile would be in neither
	rules, err := committed.AllOwned(ctx, u.Topic, u.name.Group, u.owner, nil)
	if err != nil && !errors.Is(err, shard.ErrNotFound) {
		return refusal{err, statusOf(err)}
	}
	u.owned = make(map[ruleKey]bool, len(rules))
	for _, r := range rules {
		u.owned[ruleKey{r.Symbol, r.ID}] = true
	}
	return nil
}

// add counts a rule that the user does not have.
func (u *userEdit) add(ctx context.Context, rule *ticker.Rule, supersedes bool) error {
	full := func() bool { return !supersedes && len(u.owned)+u.unseen+u.added >= maxOwned }
	if full() && !u.settled { // some may count twice, or be about to go
		u.settled = true
		settle(ctx, u.Topic, u.name.Group, map[*account]int64{u.account: u.account.sent.Load()})
		if err := u.readOwned(ctx); err != nil {
			return err
		}
	}
	if full() && !u.owned[ruleKey{rule.Symbol, rule.ID}] {
		return refuse(http.StatusConflict, "a user has at most %d rules, counting those that the group has yet to take in", maxOwned)
	}
	// The app's own IDs may happen to begin like a user's.
	switch other, err := committed.Rule(ctx, u.Topic, u.name.Group, rule.Symbol, rule.ID); {
	case err == nil && other.Owner != u.owner:
		return refuse(http.StatusConflict, "the id %q cannot be used: choose another", rule.ID)
	case err != nil && !errors.Is(err, shard.ErrNotFound):
		return refusal{err, statusOf(err)}
	}
	u.added++
	return nil
}
