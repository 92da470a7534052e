package main

import (
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strconv"
	"text/tabwriter"
)

// ratios returns our figure over theirs, for each round.
func (o outcome) ratios() []float64 {
	ratios := make([]float64, len(o.theirSamples))
	for i := range ratios {
		ratios[i] = o.ourSamples[i].figure / o.theirSamples[i].figure
	}
	return ratios
}

func (o outcome) verdict() string {
	if o.target.met(median(o.ratios())) {
		return "met"
	}
	return "missed"
}

func each[T any](items []T, f func(T) float64) []float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = f(item)
	}
	return values
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// number formats three significant digits, or all of a longer whole number.
func number(value float64) string {
	decimals := 0
	for shifted := math.Abs(value); shifted < 100 && decimals < 3; shifted *= 10 {
		decimals++
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

// spread formats the median, the least and the greatest value.
func spread(values []float64) string {
	return fmt.Sprintf("%s (%s-%s)", number(median(values)), number(slices.Min(values)), number(slices.Max(values)))
}

func figures(samples []sample) string {
	return spread(each(samples, func(s sample) float64 { return s.figure }))
}

func columns(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) }

func printList(out io.Writer, rows []row) {
	w := columns(out)
	defer w.Flush()
	for _, r := range rows {
		fmt.Fprintf(w, "%s\t%s\n", r.name, r.summary)
	}
}

func printOutcomes(out io.Writer, outcomes []outcome, s settings) {
	w := columns(out)
	defer w.Flush()
	fmt.Fprintf(w, "\nMedian (least-greatest) of rounds of %v. Servers and load share %d CPUs. "+
		"The ratio is quolist's figure over the baseline's.\n", s.duration, runtime.NumCPU())
	if s.scale != 1 {
		fmt.Fprintf(w, "Sizes are %g times those that the targets are for.\n", s.scale)
	}
	fmt.Fprintln(w, "\nworkload\trounds\tunit\tquolist\tbaseline\t\tratio\ttarget")
	for _, o := range outcomes {
		fmt.Fprintf(w, "%s\t%d\t%s\t%s\t", o.name, len(o.ourSamples), o.unit, figures(o.ourSamples))
		if ratios := o.ratios(); len(ratios) > 0 {
			fmt.Fprintf(w, "%s\t%s\t%s\t%v %s", o.theirs.name, figures(o.theirSamples), spread(ratios), o.target, o.verdict())
		}
		fmt.Fprintln(w)
	}
	for _, o := range outcomes {
		printLateness(w, o)
	}
	if s.cpu {
		fmt.Fprint(w, "\nMedian CPU time per operation or job, in microseconds.\n\n")
		for _, o := range outcomes {
			printCPU(w, o.name, o.ours, o.ourSamples)
			printCPU(w, o.name, o.theirs, o.theirSamples)
		}
	}
}

// printLateness warns of a p99 that is partly the machine's. The load sleeps to
// within a millisecond, so it is later than that only when it gets no CPU. Under a
// host's CPU quota, for one, a busy machine stops whole several times a second.
func printLateness(w io.Writer, o outcome) {
	const tolerated = 3 // milliseconds, for the timer and a turn of another process
	late := func(samples []sample) float64 {
		if len(samples) == 0 {
			return 0
		}
		return median(each(samples, func(s sample) float64 { return milliseconds(s.late) }))
	}
	if ours, theirs := late(o.ourSamples), late(o.theirSamples); max(ours, theirs) > tolerated {
		fmt.Fprintf(w, "\n%s includes stalls of the machine: the load itself ran late by a p99 of %.1f ms, and %.1f ms for the baseline.\n",
			o.name, ours, theirs)
	}
}

func printCPU(w io.Writer, workload string, side side, samples []sample) {
	if len(samples) == 0 || len(samples[0].cpu) == 0 {
		return
	}
	fmt.Fprintf(w, "%s\t%s", workload, side.name)
	for i, u := range samples[0].cpu {
		fmt.Fprintf(w, "\t%s %s", u.process, number(median(each(samples, func(s sample) float64 { return s.cpu[i].microseconds }))))
	}
	fmt.Fprintln(w)
}
