package lock

// Count adds up the release counters. None is ever dropped, so it rises with each change to the stack.
func (l *Ledger) Count() (sum int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, release := range l.releases {
		sum += release.Release
	}
	return sum
}
