package balance

// Backend is one upstream server.
type Backend struct {
	Addr   string
	Active int
	Down   bool
}

type Pool struct{ backends []*Backend }

// Pick returns the live backend with the fewest open connections.
func (p *Pool) Pick() *Backend {
	var best *Backend
	for _, b := range p.backends {
		if !b.Down && (best == nil || b.Active < best.Active) {
			best = b
		}
	}
	return best
}

// CheckHealth marks the backends that don't answer a ping as down.
func (p *Pool) CheckHealth(ping func(string) error) {
	for _, b := range p.backends {
		b.Down = ping(b.Addr) != nil
	}
}
