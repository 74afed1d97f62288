package middleware

import "time"

type Bucket struct {
	tokens, rate, burst float64
	filled              time.Time
}

// Allow takes a token, or turns away a client that sends too many requests.
func (b *Bucket) Allow(now time.Time) bool {
	b.tokens = min(b.burst, b.tokens+now.Sub(b.filled).Seconds()*b.rate)
	b.filled = now
	if b.tokens < 1 {
		return false
	}
	b.tokens--
	return true
}
