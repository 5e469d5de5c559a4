package operate

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
)

func upgradeCommand(a *cli.App) *cobra.Command {
	return &cobra.Command{
		Use:   "upgrade",
		Short: "Move a topic that an older build made to the newest stored format",
		Long: `Move the topic and its outputs from stored format 1 to format 2, which the newer
features need. It happens at once or not at all, can be repeated, and cannot be undone.

It is refused while a member of an older build is live. Members of this build may go
on running. Afterwards an older member ends at its start, and publishers of any build
work as before.`,
		Example: "  ticklane upgrade --topic orders",
		Args:    cli.Takes(0, 0),
		RunE: a.OnTopic(func(ctx context.Context, topic cli.Existing, _ []string) error {
			upgraded, err := topic.Admin.Upgrade(ctx)
			if upgraded {
				a.Say("Topic %s is now in format 2.", a.Topic)
			} else if err == nil {
				a.Say("Topic %s is in format 2 already.", a.Topic)
			}
			return err
		}),
	}
}
