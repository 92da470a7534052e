package wakeup

import (
	"context"
	"testing"
	"time"
)

func TestRaisingTwiceWakesOnce(t *testing.T) {
	s := NewSignal()
	s.Raise()
	s.Raise()
	if !s.Wait(t.Context()) || len(s) > 0 {
		t.Error("want exactly one wake-up")
	}
}

func TestAnEndedContextWins(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if !Sleep(ctx, 0) {
		t.Error("a live context was reported as ended")
	}
	cancel()
	s := NewSignal()
	for range 100 { // select picks at random among the cases that are ready
		if s.Raise(); s.Wait(ctx) || Sleep(ctx, 0) || Sleep(ctx, time.Hour) {
			t.Fatal("an ended context was reported as alive")
		}
	}
}
