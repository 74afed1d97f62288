package server

import (
	"context"
	"net/http"
	"os"
	"os/signal"
)

// Drain waits for an interrupt, then lets running requests finish.
func Drain(ctx context.Context, server *http.Server) error {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt)
	<-stop
	return server.Shutdown(ctx)
}
