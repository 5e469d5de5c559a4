package results

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/ticker/webhook"
)

// maxBodyFile is past what a template may have, so that a larger one is refused and not cut.
const maxBodyFile = 1 << 20

// webhookFlags are checked only in newWebhook, since the error of a flag would show its value.
type webhookFlags struct {
	webhook, token, body string
	headers, secrets     []string
	timeout              time.Duration
}

func (f *webhookFlags) add(fs *pflag.FlagSet) {
	fs.StringVar(&f.webhook, "webhook", "", "post each record to `URL`")
	fs.StringVar(&f.token, "token", "", "the webhook's bearer `TOKEN`; as TICKLANE_TOKEN it stays off the command line")
	fs.StringVar(&f.body, "body", "", "`FILE` with the request's body, in which {{symbol}} or {{meta.chat_id}} stands for that field")
	fs.StringArrayVar(&f.headers, "header", nil, "a `HEADER` of each request, such as 'X-Api-Key: $KEY', where $KEY is from the environment and $$ is a dollar sign")
	fs.StringArrayVar(&f.secrets, "signing-secret", nil, "sign requests as in Standard Webhooks, with a `SECRET` that begins with whsec_, or for a rotation with two between spaces; best given as TICKLANE_SIGNING_SECRET")
	fs.Var(flags.Parsed(&f.timeout, "10s", flags.AtLeast(time.Millisecond)), "timeout", "`TIME` after which a request to the webhook has failed")
}

// newWebhook returns one for objects with these fields.
func (f *webhookFlags) newWebhook(fields []string) (*webhook.Webhook, error) {
	hook, err := webhook.New(f.webhook, f.token, f.timeout)
	for i := 0; i < len(f.headers) && err == nil; i++ {
		err = setHeader(hook, f.headers[i])
	}
	for _, secret := range strings.Fields(strings.ReplaceAll(strings.Join(f.secrets, " "), ",", " ")) {
		if err == nil {
			err = hook.Sign(secret)
		}
	}
	if err == nil && f.body != "" {
		if err = setBody(hook, f.body, fields); err != nil {
			err = fmt.Errorf("--body: %w", err)
		}
	}
	return hook, err
}

func setHeader(hook *webhook.Webhook, header string) (err error) {
	name, value, found := strings.Cut(header, ":")
	if !found {
		name = ""
	}
	value = os.Expand(value, func(variable string) string {
		if variable == "$" {
			return variable
		}
		if os.Getenv(variable) == "" {
			err = fmt.Errorf("--header %s names a variable that is not set; write $$ for a dollar sign", name)
		}
		return os.Getenv(variable)
	})
	if err != nil {
		return err
	}
	return hook.SetHeader(strings.TrimSpace(name), strings.TrimSpace(value))
}

func setBody(hook *webhook.Webhook, path string, fields []string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, maxBodyFile), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return err
	}
	return hook.SetBody(strings.TrimSpace(string(text)), fields)
}

// addressSetting has a hash of the URL that the notifier of the default name was last given.
const addressSetting = "ticker.webhook"

// claimName refuses the default name while it is running for another URL, since each would get only a part of the records.
func (c *notifyCommand) claimName(ctx context.Context, topic cli.Existing, output string) error {
	groups, err := topic.Admin.Groups(ctx)
	if err != nil || c.webhook == "" || c.notifier.Name != "" || !slices.Contains(groups, c.Group) {
		return err
	}
	source, err := topic.Output(ctx, c.Group, output)
	if err != nil {
		return err
	}
	settings, address := source.Settings(webhookNotifier), fmt.Sprintf("%.4x", sha256.Sum256([]byte(c.webhook)))
	last, err := settings.Init(ctx, addressSetting, address)
	if err != nil || last == address {
		return err
	}
	if row, _ := c.describe(ctx, topic, c.of, webhookNotifier); row.Members > 0 { // one that is missing has none
		return cli.Usagef("notifier %q is running with another URL, and would share its records with this one: "+
			"give a second webhook its own --notifier NAME, or --notifier %[1]s if this URL replaces the other", webhookNotifier)
	}
	return settings.Set(ctx, addressSetting, address)
}
