//go:build unix

package programs_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

// sqlite runs a statement on a database that exists.
func sqlite(ctx context.Context, file, statement string) (string, error) {
	cmd := exec.CommandContext(ctx, "sqlite3", "-bail", "file:"+file+"?mode=rw")
	cmd.Stdin = strings.NewReader(".timeout 10000\nPRAGMA synchronous = OFF;\n" + statement + ";")
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

func sink(ctx context.Context, topic *shard.Topic, file string, opts ...shard.Option) error {
	return shard.ConsumeBatches(ctx, topic, group, func(ctx context.Context, batch []shard.KeyBatch[int]) error {
		var rows []string
		for _, account := range batch {
			for _, r := range account.Records {
				*account.State++
				rows = append(rows, fmt.Sprintf("('%v', '%s', %s, %d)", r.Origin(), account.Key, r.Value(), *account.State))
			}
		}
		_, err := sqlite(ctx, file, "INSERT INTO ledger VALUES "+strings.Join(rows, ",")+" ON CONFLICT DO NOTHING")
		return err
	}, append(opts, shard.WithAttempts(1), shard.SkipDead())...)
}

func TestABatchedSQLSink(t *testing.T) {
	const accounts, perRound = 200, 20
	if _, err := exec.LookPath("sqlite3"); err != nil {
		redistest.Skip(t, "sqlite3 on PATH")
	}
	onBoth(t, []string{"ledger"}, func(r *rig) {
		r.File = filepath.Join(r.TempDir(), "ledger.db")
		r.must(os.WriteFile(r.File, nil, 0o600))
		query := func(statement string) string {
			out, err := sqlite(r.Context(), r.File, statement)
			r.must(err)
			return out
		}
		query("CREATE TABLE ledger (id TEXT PRIMARY KEY, account TEXT, number INTEGER, counted INTEGER)")
		r.torment(func(round int) {
			if round == 2 {
				query("ALTER TABLE ledger RENAME TO away")
				defer query("ALTER TABLE away RENAME TO ledger")
				defer fleet.Watch(r, r.rdb, "ledger", group).Await("the cause is named", func(s admin.Status) bool {
					return strings.Contains(s.Waiting, "no such table")
				})
			}
			for i := range accounts * perRound {
				r.send("ledger", fmt.Sprint("A-", i%accounts), fmt.Sprint(round*perRound+i/accounts+1), true)
			}
		})
		// Each account's records are numbered, and its state has counted them.
		got := query("SELECT count(*), count(DISTINCT account || ' ' || number), sum(number != counted) FROM ledger")
		if want := fmt.Sprintf("%d|%[1]d|0", rounds*accounts*perRound); got != want {
			r.Errorf("the rows, the distinct ones and the miscounted ones are %s, want %s", got, want)
		}
	})
}
