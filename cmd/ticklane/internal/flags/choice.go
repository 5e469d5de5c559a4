package flags

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A ChoiceFlag takes one of a few words, which a shell can complete.
type ChoiceFlag struct {
	pflag.Value
	Words []string
}

// Choice returns a flag whose default is the first of its words.
func Choice[T ~string](dst *T, words ...T) pflag.Value {
	f := ChoiceFlag{Value: Parsed(dst, string(words[0]), OneOf(words...))}
	for _, word := range words {
		f.Words = append(f.Words, string(word))
	}
	return f
}

// CompleteChoices offers the words of every choiceFlag in and below cmd.
func CompleteChoices(cmd *cobra.Command) {
	offer := func(flag *pflag.Flag) {
		if f, ok := flag.Value.(ChoiceFlag); ok {
			// It fails only for an inherited flag, which has its words already.
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(f.Words, cobra.ShellCompDirectiveNoFileComp))
		}
	}
	cmd.PersistentFlags().VisitAll(offer)
	cmd.Flags().VisitAll(offer)
	for _, child := range cmd.Commands() {
		CompleteChoices(child)
	}
}
