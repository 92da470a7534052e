package main

import (
	"errors"
	"fmt"
	"image/color"
	"math"
	"os"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// The plot has no background, and these middle tones show on white and on black.
var (
	ink   = color.RGBA{0x76, 0x7e, 0x88, 0xff}
	faint = color.NRGBA{0x76, 0x7e, 0x88, 0x40}

	targetMark   = draw.GlyphStyle{Color: ink, Radius: 4.5, Shape: draw.RingGlyph{}}
	verdictMarks = map[string]draw.GlyphStyle{
		"met":    {Color: color.RGBA{0x1f, 0x88, 0xd0, 0xff}, Radius: 3, Shape: draw.CircleGlyph{}},
		"missed": {Color: color.RGBA{0xd9, 0x62, 0x10, 0xff}, Radius: 3, Shape: draw.BoxGlyph{}},
	}
)

// ratioBars draws, for outcome i at height i, the spread, the median and the target.
type ratioBars []outcome

func (bars ratioBars) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	for i, o := range bars {
		ratios, mark, height := o.ratios(), verdictMarks[o.verdict()], y(float64(i))
		c.StrokeLine2(draw.LineStyle{Color: mark.Color, Width: 2}, x(slices.Min(ratios)), height, x(slices.Max(ratios)), height)
		c.DrawGlyph(targetMark, vg.Point{X: x(o.target.ratio), Y: height})
		c.DrawGlyph(mark, vg.Point{X: x(median(ratios)), Y: height})
	}
}

// savePlot draws the ratios of the outcomes that have any, on a logarithmic axis.
func savePlot(path string, outcomes []outcome) error {
	bars := slices.DeleteFunc(slices.Clone(outcomes), func(o outcome) bool {
		return len(o.ratios()) == 0 || slices.Min(o.ratios()) <= 0
	})
	if len(bars) == 0 {
		return errors.New("there are no ratios to plot")
	}
	slices.Reverse(bars) // the axis runs upwards

	p := plot.New()
	var labels []string
	least, greatest := 1.0, 1.0
	for _, o := range bars {
		labels = append(labels, fmt.Sprintf("%s / %s  %v", o.name, o.theirs.name, o.target))
		least, greatest = min(least, o.target.ratio, slices.Min(o.ratios())), max(greatest, o.target.ratio, slices.Max(o.ratios()))
	}
	p.NominalY(labels...)
	p.Y.Padding = 28 // room for labels in a wider font
	p.Y.Min, p.Y.Max = -0.7, float64(len(bars))-0.3
	p.X.Min, p.X.Max, p.X.Scale = least/1.2, greatest*1.2, plot.LogScale{}
	var ticks plot.ConstantTicks
	for power := math.Ceil(math.Log2(p.X.Min)); power <= math.Log2(p.X.Max); power++ {
		ticks = append(ticks, plot.Tick{Value: math.Exp2(power), Label: fmt.Sprintf("%.3g", math.Exp2(power))})
	}
	p.X.Tick.Marker, p.X.Label.Text = ticks, "median ratio and range; ring: target, dot: met, square: missed"

	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = faint, faint
	p.Add(grid, ratioBars(bars))
	p.BackgroundColor, p.X.Color, p.X.Tick.Color = nil, ink, ink
	for _, style := range []*text.Style{&p.X.Label.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label} {
		style.Color, style.Font.Variant, style.Font.Size = ink, "Sans", 10
	}

	canvas := vgsvg.New(560, vg.Length(60+15*len(bars)))
	p.Draw(draw.Crop(draw.New(canvas), 8, -8, 4, -4))
	var svg strings.Builder
	if _, err := canvas.WriteTo(&svg); err != nil {
		return err
	}
	// The text is laid out for one font, which few readers have. These share its widths.
	portable := strings.ReplaceAll(svg.String(), "Liberation Sans", "Liberation Sans,Arial,Helvetica,sans-serif")
	return os.WriteFile(path, []byte(portable), 0o644)
}
