package control

import (
	"context"
	"fmt"
)

// Upgrade moves a topic of format 1, with its outputs, to the format that timers and
// EmitTo need, and reports whether it was in the old one. It happens at once or not
// at all, and cannot be undone. It is refused while a member of an older build is
// live, and afterwards none can join. Publishers of any build go on.
func (a *Admin) Upgrade(ctx context.Context) (upgraded bool, err error) {
	if upgraded, err = a.topic.Upgrade(ctx); err != nil {
		return false, fmt.Errorf("upgrade topic %q: %w", a.topic.Name, err)
	}
	return upgraded, nil
}
