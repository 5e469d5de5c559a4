// Package paced is not for users, and may change in any release. It serves a handler of batches
// that works on many keys at once and keeps their time itself, as ticklane run does.
package paced

import (
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/internal/engine"
)

// Begin says that the handler finishes a batch's keys one by one. The batch then has no time-out. Once it has run for
// 50 ms, the shard's next begins whenever hasRoom reports true, which must not wait. The channel is closed when no more work is to begin.
func Begin[S any](batch []shard.KeyBatch[S], hasRoom func() bool) (stopping <-chan struct{}) {
	return (*engine.Call)(batch[0].Records[0]).Pace(hasRoom)
}

// Finish takes a key out of its batch, so that it is committed and can go on. So many of its records are done, and unless err is nil
// so many after those have failed with that. Any others come again. Any goroutine may call it until the handler returns.
func Finish[S any](k shard.KeyBatch[S], done, failed int, err error) {
	(*engine.Call)(k.Records[0]).Finish(done, failed, err)
}
