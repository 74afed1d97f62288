package middleware

import (
	"net/http"
	"strings"
)

// CORS lets browsers on the given origin call the API.
func CORS(origin string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", origin)
		next.ServeHTTP(w, r)
	})
}

// ClientIP finds the caller's real address behind a proxy.
func ClientIP(r *http.Request) string {
	first, _, _ := strings.Cut(r.Header.Get("X-Forwarded-For"), ",")
	if first == "" {
		return r.RemoteAddr
	}
	return first
}
