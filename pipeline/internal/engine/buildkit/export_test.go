package buildkit

import "time"

// SetHeartbeat lets a test lose a daemon in less than a minute.
func (e *Engine) SetHeartbeat(interval, timeout time.Duration) {
	e.heartbeat.interval, e.heartbeat.timeout = interval, timeout
}
