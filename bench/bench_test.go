package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// scripted is a side that gives the figures in order, and notes its turns.
func scripted(name string, turns *[]string, figures ...float64) side {
	return side{name, func(*lab) (s sample) {
		*turns = append(*turns, name)
		s.figure, figures = figures[0], figures[1:]
		return s
	}}
}

func TestSidesAlternateAndTheMedianRatioDecides(t *testing.T) {
	for bound, verdict := range map[target]string{atLeast(2): "≥ 2 met", atLeast(3): "≥ 3 missed", atMost(2): "≤ 2 met", atMost(1.5): "≤ 1.5 missed"} {
		var turns []string
		s := settings{scale: 1, dir: t.TempDir()}
		r := row{name: "example", ours: scripted("a", &turns, 10, 40, 90), theirs: scripted("b", &turns, 10, 20, 10), target: bound, rounds: 3}
		o, err := compare(t.Context(), r, s)
		if want := strings.Fields("a b b a a b"); err != nil || !slices.Equal(turns, want) {
			t.Fatalf("the turns were %q, %v; want %q", turns, err, want)
		}
		var report strings.Builder
		printOutcomes(&report, []outcome{o}, s)
		if want := "2.00 (1.00-9.00)  " + verdict; !strings.Contains(report.String(), want) {
			t.Errorf("no %q in:\n%s", want, &report)
		}
	}
}

func TestPlotNamesEachRowThatHasABaseline(t *testing.T) {
	file, samples := filepath.Join(t.TempDir(), "plot.svg"), []sample{{figure: 2}}
	compared := outcome{row{name: "compared", theirs: limit(2), target: atMost(1.5)}, samples, samples}
	if err := savePlot(file, []outcome{compared, {row: row{name: "alone"}, ourSamples: samples}}); err != nil {
		t.Fatal(err)
	}
	svg, err := os.ReadFile(file)
	if err == nil {
		err = xml.Unmarshal(svg, new(struct{}))
	}
	if text := string(svg); err != nil || !strings.Contains(text, "compared / limit") || strings.Contains(text, "alone") {
		t.Errorf("%v:\n%s", err, svg)
	}
}

func TestSmallRowsMeasureRealNodes(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	rows, err := choose("lone-wake-other,restart-all", false)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range rows {
		o, err := compare(t.Context(), r, settings{duration: 50 * time.Millisecond, rounds: 1, scale: 0.0001, dir: t.TempDir(), alone: true})
		if err != nil || o.ourSamples[0].figure <= 0 {
			t.Errorf("%s: %+v, %v", r.name, o.ourSamples, err)
		}
	}
}
