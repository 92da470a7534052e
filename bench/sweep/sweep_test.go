package main

import (
	"fmt"
	"testing"
	"time"
)

func TestTemplates(t *testing.T) {
	for text, want := range map[template]string{
		"":                           "[]",
		"GET {$a}$n; PING":           "[[GET {key}3] [PING]]",
		"[SET k$i $u]":               "[[SET k1 1] [SET k2 1] [SET k3 1]]",
		"ZADD $a [$i m$i] last; DEL": "[[ZADD key 1 m1 2 m2 last] [ZADD key 3 m3 last] [DEL]]",
	} {
		if got := fmt.Sprint(newExpander(3, map[string]string{"a": "key"}).round(text, 2)); got != want {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestGrowthIsJudgedAtEachStep(t *testing.T) {
	for _, c := range []struct {
		needs growth
		times [3]time.Duration
		want  bool
	}{
		{flat, [3]time.Duration{10, 15, 30}, false},
		{flat, [3]time.Duration{10, 11, 40}, true},
		{linear, [3]time.Duration{10, 100, 1500}, false},
		{linear, [3]time.Duration{10, 12, 900}, true},
	} {
		if got := (result{job: job{needs: c.needs}, quolist: c.times}).outgrows(); got != c.want {
			t.Errorf("%v where %d is needed: outgrows = %v", c.times, c.needs, got)
		}
	}
}
