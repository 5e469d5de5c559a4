package compete

import (
	"fmt"
	"slices"

	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// Redis delivers, retries and acknowledges whole entries. So one with many records is
// unpacked: the commit that acknowledges it adds each record to the group's inbox, where it is an entry of its
// own. The later entries of its batch go the same way, so that a single consumer keeps their order.

// maxUnpacked is how many records end a pass.
const maxUnpacked = 10_000

func (c *consumer) decode(entries []plain.Entry) []job {
	out := &c.decoded
	out.Reset()
	c.jobs = append(c.jobs[:0], make([]job, len(entries))...)
	jobs, unpacking := c.jobs, false
	for i := range jobs {
		e, j := &entries[i], &jobs[i]
		j.entry, j.refused = e, c.cfg.Decode.Decode(e, e.ID, out)
		if earlier := e.Deliveries - 1; j.refused == nil && earlier >= c.cfg.Policy.Attempts && earlier > c.suspectAfter() {
			e.Deliveries, j.refused = earlier, fmt.Errorf("delivered %d times, and never acknowledged", earlier)
		}
		switch {
		case j.refused == nil && (out.Many() || unpacking && e.At == e.ID):
			j.unpacked, unpacking = unpack(e, out), true
		case len(out.Records) == 1:
			j.key, j.value, j.ext = out.Records[0].Key, out.Records[0].Value, out.Records[0].Ext
		}
	}
	return jobs
}

type unpacked struct{ records, dead []wire.Message }

func unpack(e *plain.Entry, from *plain.Decoded) *unpacked {
	u := &unpacked{records: make([]wire.Message, len(from.Records)), dead: from.Dead}
	for i, r := range from.Records {
		u.records[i] = wire.Message{ID: e.PartID(r.Ext.Row()), Created: wire.TimeOf(e.ID), Key: []byte(r.Key), Value: r.Value, Ext: r.Ext}
	}
	return u
}

// shorten ends a pass at the job with which it has unpacked enough.
func shorten(pass []job) []job {
	records := 0
	last := slices.IndexFunc(pass, func(j job) bool {
		if j.unpacked != nil {
			records += len(j.unpacked.records) + len(j.unpacked.dead)
		}
		return records >= maxUnpacked
	})
	if last < 0 {
		return pass
	}
	return pass[:last+1]
}
