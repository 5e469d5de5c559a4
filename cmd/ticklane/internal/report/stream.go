package report

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// Rows are printed in parts, so that a table's columns line up.
const (
	partRows  = 10_000
	partEvery = 100 * time.Millisecond
)

// PrintStream prints the rows that produce emits, each within partEvery.
func PrintStream[R Row](ctx context.Context, printer *Printer[R], produce func(ctx context.Context, emit func(R) error) error) error {
	rows := make(chan R)
	work, working := errgroup.WithContext(ctx)
	work.Go(func() error { return printParts(printer, rows) })
	work.Go(func() error {
		defer close(rows)
		return produce(working, func(row R) error {
			select {
			case rows <- row:
				return nil
			case <-working.Done():
				return working.Err()
			}
		})
	})
	return work.Wait()
}

func printParts[R Row](printer *Printer[R], rows <-chan R) error {
	var part []R
	var due <-chan time.Time
	for {
		select {
		case row, more := <-rows:
			if !more {
				return printer.Print(part)
			}
			part = append(part, row)
			if len(part) == 1 {
				due = time.After(partEvery)
			}
			if len(part) < partRows {
				continue
			}
		case <-due:
		}
		if err := printer.Print(part); err != nil {
			return err
		}
		part = part[:0]
	}
}
