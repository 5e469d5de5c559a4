package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A choiceFlag takes one of a few words, which a shell can complete.
type choiceFlag struct {
	pflag.Value
	words []string
}

// choice returns a flag whose default is the first of its words.
func choice[T ~string](dst *T, words ...T) pflag.Value {
	f := choiceFlag{Value: parsed(dst, string(words[0]), oneOf(words...))}
	for _, word := range words {
		f.words = append(f.words, string(word))
	}
	return f
}

// completeChoices offers the words of every choiceFlag in and below cmd.
func completeChoices(cmd *cobra.Command) {
	offer := func(flag *pflag.Flag) {
		if f, ok := flag.Value.(choiceFlag); ok {
			// It fails only for an inherited flag, which has its words already.
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(f.words, cobra.ShellCompDirectiveNoFileComp))
		}
	}
	cmd.PersistentFlags().VisitAll(offer)
	cmd.Flags().VisitAll(offer)
	for _, child := range cmd.Commands() {
		completeChoices(child)
	}
}
