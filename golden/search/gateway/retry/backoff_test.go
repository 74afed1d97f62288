package retry

import "testing"

func TestNextDelayGrows(t *testing.T) {
	if NextDelay(2) <= NextDelay(1) || NextDelay(3) <= NextDelay(2) {
		t.Fatal("the delay did not grow")
	}
}
