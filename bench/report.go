package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"text/tabwriter"
)

func (r row) unit() string {
	if r.latency {
		return "ms"
	}
	return "k/s"
}

// figure returns the sample's result in the row's unit.
func (r row) figure(s sample) float64 {
	if r.latency {
		return s.P99.Seconds() * 1000
	}
	return s.Rate() / 1000
}

// ratios returns, for each round, how many times better quolist did.
func (o outcome) ratios() []float64 {
	ratios := make([]float64, len(o.theirs))
	for i := range ratios {
		ours, theirs := o.figure(o.ours[i]), o.figure(o.theirs[i])
		if o.latency {
			ours, theirs = theirs, ours
		}
		ratios[i] = ours / theirs
	}
	return ratios
}

func each(samples []sample, f func(sample) float64) []float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = f(s)
	}
	return values
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// spread formats the median, the least and the greatest value.
func spread(values []float64, decimals int) string {
	return fmt.Sprintf("%.*f (%.*f-%.*f)", decimals, median(values), decimals, slices.Min(values), decimals, slices.Max(values))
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
	fmt.Fprintf(w, "\nMedian (least-greatest) of %d rounds of %v. Servers and load share %d CPUs. "+
		"A ratio above 1 favours quolist.\n\n", s.rounds, s.duration, runtime.NumCPU())
	fmt.Fprintln(w, "workload\tunit\tquolist\tbaseline\t\tratio\ttarget")
	for _, o := range outcomes {
		fmt.Fprintf(w, "%s\t%s\t%s\t", o.name, o.unit(), spread(each(o.ours, o.figure), 1))
		if ratios := o.ratios(); len(ratios) > 0 {
			verdict := "missed"
			if median(ratios) >= o.target {
				verdict = "met"
			}
			fmt.Fprintf(w, "%s\t%s\t%s\t%g %s",
				o.baseline.name, spread(each(o.theirs, o.figure), 1), spread(ratios, 2), o.target, verdict)
		}
		fmt.Fprintln(w)
	}
	if s.cpu {
		fmt.Fprint(w, "\nMedian CPU time per operation or job, in microseconds.\n\n")
		for _, o := range outcomes {
			printCPU(w, o.name, o.subject(), o.ours)
			printCPU(w, o.name, o.baseline, o.theirs)
		}
	}
}

func printCPU(w io.Writer, workload string, side side, samples []sample) {
	if len(samples) == 0 {
		return
	}
	fmt.Fprintf(w, "%s\t%s", workload, side.name)
	for i, p := range samples[0].processes {
		perOperation := func(s sample) float64 { return s.cpu[i].Seconds() * 1e6 / float64(s.Count) }
		fmt.Fprintf(w, "\t%s %.2f", p.name, median(each(samples, perOperation)))
	}
	fmt.Fprintln(w)
}
