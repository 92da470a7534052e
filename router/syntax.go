package router

import (
	"regexp"
	"slices"
	"strings"

	"quolist/engine/resp"
)

// argument is a node in the tree from which redis-cli builds its hints.
type argument struct {
	name               string
	kind               string // key, string, pure-token, oneof or block
	optional, multiple bool
	children           []argument
}

const ellipsis = "..."

var syntaxToken = regexp.MustCompile(`[\[\]<>|]|[^\[\]<>|\s]+`)

// parseSyntax turns a line such as "key [key ...] <LEFT | RIGHT> [COUNT count]"
// into arguments, so that the command table states each syntax once.
func parseSyntax(syntax string) []argument {
	p := syntaxParser{tokens: syntaxToken.FindAllString(syntax, -1)}
	var args []argument
	for len(p.tokens) > 0 {
		// Outside brackets a bar joins only its two neighbours.
		if p.accept("|") {
			args[len(args)-1] = group("oneof", []argument{args[len(args)-1], p.item()})
		} else {
			args = appendFolded(args, p.item())
		}
	}
	return args
}

type syntaxParser struct{ tokens []string }

func (p *syntaxParser) accept(token string) bool {
	found := len(p.tokens) > 0 && p.tokens[0] == token
	if found {
		p.tokens = p.tokens[1:]
	}
	return found
}

func (p *syntaxParser) item() argument {
	word := p.tokens[0]
	p.tokens = p.tokens[1:]
	switch word {
	case "[":
		a := p.choices("]")
		a.optional = true
		return a
	case "<":
		return p.choices(">")
	case "key", "source", "destination", "newkey":
		return argument{name: word, kind: "key"}
	case strings.ToUpper(word):
		return argument{name: word, kind: "pure-token"}
	}
	return argument{name: word, kind: "string"}
}

// choices parses what stands between brackets.
func (p *syntaxParser) choices(closer string) argument {
	var choices, sequence []argument
	var repeats bool
	for len(p.tokens) > 0 && !p.accept(closer) {
		switch {
		case p.accept("|"):
			choices, sequence = append(choices, group("block", sequence)), nil
		case p.accept(ellipsis):
			repeats = true
		default:
			sequence = appendFolded(sequence, p.item())
		}
	}
	a := group("oneof", append(choices, group("block", sequence)))
	a.multiple = a.multiple || repeats
	return a
}

func group(kind string, children []argument) argument {
	if len(children) == 1 {
		return children[0]
	}
	names := make([]string, len(children))
	for i, child := range children {
		names[i] = child.name
	}
	return argument{name: strings.Join(names, "-"), kind: kind, children: children}
}

// appendFolded appends a, except that "x [x ...]" becomes one repeated x.
func appendFolded(args []argument, a argument) []argument {
	if a.optional && a.multiple {
		for start := range slices.Backward(args) {
			if group("block", args[start:]).name == a.name {
				a.optional = false
				return append(args[:start], a)
			}
		}
	}
	return append(args, a)
}

// writeArguments writes the "arguments" value of COMMAND DOCS.
func writeArguments(w *resp.Writer, args []argument) {
	w.Array(len(args))
	for _, a := range args {
		fields := []string{"name", strings.ToLower(a.name), "type", a.kind}
		if a.kind == "pure-token" {
			fields = append(fields, "token", a.name)
		}
		var flags []string
		if a.optional {
			flags = append(flags, "optional")
		}
		if a.multiple {
			flags = append(flags, "multiple")
		}
		w.Map(len(fields)/2 + min(len(flags), 1) + min(len(a.children), 1))
		writeStrings(w, fields...)
		if len(flags) > 0 {
			w.BulkString("flags")
			writeStatusSet(w, flags)
		}
		if len(a.children) > 0 {
			w.BulkString("arguments")
			writeArguments(w, a.children)
		}
	}
}

func writeStatusSet(w *resp.Writer, values []string) {
	w.Set(len(values))
	for _, v := range values {
		w.Simple(v)
	}
}
