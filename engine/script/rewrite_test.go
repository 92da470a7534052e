package script

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"quolist/test/proc"
	"quolist/test/redisref"
)

// grammar describes programs that always end and never fail. A capital letter
// in braces is a symbol; the first rule of each recurses no further than V.
var grammar = map[byte][]string{
	'V': {"a", "b", "c", "d", "u", "t.x", "t[1]"},
	'E': {
		"{V}", "{V}", "nil", "false", "true", "1", "2", "'s'", "...", "(...)", "{V}",
		"{E} and {E}", "{E} or {E}", "({E} or {E})", "({E} and {E})", "not {E}", "({E} == {E})", "({E} ~= {E})",
		"id({E})", "id({E}, {E})", "(id({E}, {E}))", "id()", "o:get({E})", "(num({E}) + num({E}))", "((({E}) and 3 or 4) * 2)",
		"(num({E}) < num({E}))", "-num({E})", "(num({E}) .. (({E}) and 'y' or 'n'))", "t[({E}) and 1 or 'x']",
		"({ {E}, {E} })[2]", "({ x = {E}, {E} }).x", "(function(...) return {E} end)({E})", "select('#', {E}, {E})",
	},
	'S': {
		"{V} = {E}", "{V} = {E}", "{V} = {E}", "log({E})", "log({E}, {E})", "{S} {S}", "{S} {S}",
		"a, b = {E}, {E}", "c, t.x, a = {E}, {E}", "d, u = {E}, {E}, {E}", "b, d = {E}",
		"local a = {E}", "local b, c = {E}", "local d, a = {E}, {E}, {E}", "local c",
		"if {E} then {S} end", "if {E} then {S} else {S} end", "if {E} then {S} elseif {E} then {S} else {S} end",
		"do {S} end", "for i = 1, 2 do {S} {B} end", "for i = num({E}) % 2, 2 do {S} end",
		"for _, a in ipairs({ 5, 6 }) do {S} {B} end", "for c in next, { 7 } do {S} end",
		"while more() and ({E}) do {S} {B} end", "while true do {S} if not more() then break end end",
		"repeat {S} until {E} or not more()", "repeat {B} {S} until not more()",
		"later(function(...) return {E} end)", "later(function(...) {S} return a end)",
		"pcall(function(...) {S} error('x') end)", "log((function(a, b, ...) {S} return a, b, {E} end)({E}, {E}))",
		"if {E} then return {E}, {E} end",
	},
	'B': {"do end", "if {E} then break end", "if {E} then {S} break end", "do {S} break end"},
}

const programFrame = `
local out, pending, fuel, u, t = {}, {}, 20, 9, {}
local o = {get = function(_, v) return v end}
local function id(...) return ... end
local function num(v) return type(v) == 'number' and v %% 100 + 1 or 1 end
local function more() fuel = fuel - 1 return fuel > 0 end
local function later(f) pending[#pending+1] = f end
local function log(...) for i = 1, select('#', ...) do out[#out+1] = tostring((select(i, ...))) end end
local function main(a, b, ...) local c, d = false, 4 %s log(a, b, c, d) end
log(main(1, nil, 'v', false))
for i = 1, #pending do log(pending[i]()) end
log(u, t.x, t[1])
return table.concat(out, ' ')`

func generate(r *rand.Rand, text string, depth int) string {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] != '{' || grammar[text[i+1]] == nil {
			out.WriteByte(text[i])
			continue
		}
		rules := grammar[text[i+1]]
		if depth <= 0 && text[i+1] != 'V' {
			rules = rules[:1]
		}
		out.WriteString(generate(r, rules[r.IntN(len(rules))], depth-1))
		i += len("{X}") - 1
	}
	return out.String()
}

// TestRandomProgramsMatchRedis looks for constructs that gopher-lua miscompiles
// and that the rewriter does not yet steer around.
func TestRandomProgramsMatchRedis(t *testing.T) {
	redis, runner := dialReference(t, redisref.Start(t), "2"), NewRunner()
	r := rand.New(rand.NewPCG(proc.Seed(t), 0))
	for i, failures := 0, 0; i < 2000 && failures < 5; i++ {
		body := generate(r, "{S} {S}", 2+i%4)
		source := fmt.Sprintf(programFrame, body)
		want := redis.do("EVAL", source, "0")
		if got, err := runner.Run(request(source, answerOK)); err != nil || string(got) != want || want[0] != '$' {
			t.Errorf("%s\n got %q, %v\nwant %q", body, got, err, want)
			failures++
		}
	}
}
