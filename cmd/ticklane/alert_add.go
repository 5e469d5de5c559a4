package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

// maxRuleLine bounds a line of JSON, and the lines that are sent together.
const maxRuleLine = 1 << 20

type alertAddCommand struct {
	*app
	topicFlags
	id, meta string
	format   report.Format

	editor  *live.Editor
	printer *report.Printer[ticker.Rule]
	added   int
}

func (a *app) alertAddCommand() *cobra.Command {
	c := &alertAddCommand{app: a}
	cmd := &cobra.Command{
		Use:   "add SYMBOL above|below|crosses PRICE | SYMBOL moves PERCENT | -",
		Short: "Add a rule, or many from stdin",
		Long: `Add a rule. It never fires on a tick that was published before it.

  above, below   once, on the first tick at or through PRICE
  crosses        each time the price passes from one side of PRICE to the other
  moves          once a trading day, when the day's change, up or down, reaches PERCENT

With -, each line of stdin is a rule in JSON: {id, symbol, when, price, percent, meta}.
A rule replaces its symbol's rule of the same ID. A symbol can have 200,000.`,
		Example: `  ticklane alert add BBCA above 10000 --id take-profit
  ticklane alert add BBCA moves 5 --meta '{"user":42}'
  ticklane alert add CL below -- -10
  echo '{"symbol":"TLKM","when":"crosses","price":2700}' | ticklane alert add -`,
		Args: takes(1, 3),
		RunE: a.runs(c.run),
	}
	fs := cmd.Flags()
	fs.StringVar(&c.id, "id", "", "`ID` of the rule among its symbol's (default a random one)")
	fs.StringVar(&c.meta, "meta", "", "any `JSON`, which each alert of the rule carries")
	formatFlag(fs, &c.format)
	c.add(fs)
	return cmd
}

func (c *alertAddCommand) run(ctx context.Context, args []string) error {
	work := c.putLines
	if len(args) > 1 || args[0] != stdPath {
		rule, err := c.parse(args)
		if err != nil {
			return usageError{err}
		}
		work = func(ctx context.Context) error { return c.putOne(ctx, rule) }
	} else if c.id != "" || c.meta != "" {
		return usagef("--id and --meta are for one rule: with -, each line has its own")
	}
	return c.withTopic(ctx, c.topicFlags, func(topic *shard.Topic) error {
		c.editor = live.NewEditor(topic, c.group)
		c.printer = report.NewPrinter[ticker.Rule](c.stdout, c.format, ticker.RuleColumns())
		return cmp.Or(work(ctx), c.editor.Close(ctx))
	})
}

func (c *alertAddCommand) parse(args []string) (rule ticker.Rule, err error) {
	if len(args) < 3 {
		return rule, errors.New("give a symbol, a kind and a level, such as BBCA above 10000, or - for stdin")
	}
	when, number := ticker.When(args[1]), args[2]
	if when == ticker.Moves {
		number = strings.TrimSuffix(number, "%")
	}
	level, err := ticker.ParseDecimal(number)
	if err != nil {
		return rule, err
	}
	rule = ticker.NewRule(args[0], when, level)
	rule.ID, rule.Meta = c.id, append(rule.Meta, c.meta...)
	return rule, rule.Validate()
}

func (c *alertAddCommand) putOne(ctx context.Context, rule ticker.Rule) error {
	rules := []ticker.Rule{rule}
	err := c.put(ctx, rules)
	if err == nil && c.format == report.Table {
		c.say("Added rule %s to group %s: %s %s %v.", rules[0].ID, c.group, rule.Symbol, rule.When, rule.Level())
	}
	return err
}

func (c *alertAddCommand) put(ctx context.Context, rules []ticker.Rule) error {
	n, err := c.editor.Put(ctx, rules)
	if c.added += n; c.format != report.Table {
		err = errors.Join(err, c.printer.Print(rules[:n]))
	}
	return err
}

// putLines sends the lines at hand together, and none waits for a later one.
func (c *alertAddCommand) putLines(ctx context.Context) (err error) {
	lines := ruleLines{Reader: bufio.NewReaderSize(interruptible{ctx, c.stdin}, maxRuleLine)}
	for err == nil {
		rules, numbers, ended := lines.next()
		before := c.added
		if err = c.put(ctx, rules); errors.Is(err, ticker.ErrTooManyRules) {
			err = fmt.Errorf("line %d: %w", numbers[c.added-before], err)
		}
		err = cmp.Or(err, ended)
	}
	if c.format == report.Table {
		c.say("Added %s to group %s.", report.Of(c.added, "rule"), c.group)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// ruleLines reads rules as JSON lines.
type ruleLines struct {
	*bufio.Reader
	number int
}

// next waits for one line, and takes those after it that need no waiting. It
// returns the valid rules before any error, with the numbers of their lines.
func (l *ruleLines) next() (rules []ticker.Rule, numbers []int, err error) {
	for more := true; more && err == nil; {
		var line []byte
		line, err = l.ReadSlice('\n')
		l.number++
		if errors.Is(err, bufio.ErrBufferFull) {
			return rules, numbers, fmt.Errorf("line %d is over the limit of 1 MiB", l.number)
		}
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) > 0 && (err == nil || errors.Is(err, io.EOF)) {
			var rule ticker.Rule
			if err := cmp.Or(json.Unmarshal(line, &rule), rule.Validate()); err != nil {
				return rules, numbers, fmt.Errorf("line %d: %w", l.number, err)
			}
			rules, numbers = append(rules, rule), append(numbers, l.number)
		}
		buffered, _ := l.Peek(l.Buffered()) // which cannot fail
		more = bytes.IndexByte(buffered, '\n') >= 0
	}
	return rules, numbers, err
}
