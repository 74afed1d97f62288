package retry

import "time"

// NextDelay doubles the wait after each failed attempt, up to a minute.
func NextDelay(attempt int) time.Duration {
	return min(100*time.Millisecond<<attempt, time.Minute)
}

// IsIdempotent says whether a request may safely be sent twice.
func IsIdempotent(method string) bool {
	return method == "GET" || method == "HEAD" || method == "PUT"
}
