package script

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

const (
	// maxSyntaxDepth bounds the recursion of this file and of the compiler.
	maxSyntaxDepth = 1000
	// maxEffort bounds compile time, which is quadratic: the compiler searches
	// a function's constants at each use of one, and revisits a node at each
	// level above it, at about levelEffort times the cost.
	maxEffort   = 100_000_000
	levelEffort = 16
	// maxListFields is the longest constructor that the compiler encodes correctly.
	maxListFields = 25_550
)

// A rewriter routes stores, concatenations, constructors and closures through
// the operators, and steers around the constructs that gopher-lua miscompiles.
// It panics with a syntaxError.
type rewriter struct {
	depth     int
	constants map[string]struct{} // of the current function
	effort    int

	functions, breaks int // seen so far
}

func rewrite(chunk []ast.Stmt) []ast.Stmt {
	w := rewriter{constants: map[string]struct{}{}}
	return w.block(chunk)
}

// at gives a new node the source line of an old one.
func at[N ast.PositionHolder](from ast.PositionHolder, n N) N {
	n.SetLine(from.Line())
	n.SetLastLine(from.LastLine())
	return n
}

func identifier(from ast.PositionHolder, name string) ast.Expr {
	return at(from, &ast.IdentExpr{Value: name})
}

func integer(from ast.PositionHolder, n int) ast.Expr {
	return at(from, &ast.NumberExpr{Value: strconv.Itoa(n)})
}

// operator returns a call with exactly one result.
func operator(from ast.PositionHolder, name string, args ...ast.Expr) ast.Expr {
	return at(from, &ast.FuncCallExpr{Func: identifier(from, name), Args: args, AdjustRet: true})
}

// multiple reports whether e yields any number of values.
func multiple(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.FuncCallExpr:
		return !e.AdjustRet
	case *ast.Comma3Expr:
		return !e.AdjustRet
	}
	return false
}

func (w *rewriter) enter(n ast.PositionHolder) {
	if w.depth++; w.depth > maxSyntaxDepth {
		panic(syntaxError{n.Line(), "chunk has too many syntax levels"})
	}
	w.exert(n, w.depth*levelEffort)
}

func (w *rewriter) leave() { w.depth-- }

func (w *rewriter) constant(n ast.PositionHolder, text string) {
	w.constants[text] = struct{}{}
	w.exert(n, len(w.constants))
}

func (w *rewriter) exert(n ast.PositionHolder, effort int) {
	if w.effort += effort; w.effort > maxEffort {
		panic(syntaxError{n.Line(), "script is too complex"})
	}
}

func (w *rewriter) block(stmts []ast.Stmt) []ast.Stmt {
	out := make([]ast.Stmt, 0, len(stmts))
	for _, s := range stmts {
		// "local function f" parses like "local f = function", except that it
		// has a last line. Only the former is in scope within its own body.
		if local, ok := s.(*ast.LocalAssignStmt); ok && local.LastLine() != 0 {
			out = append(out, at(s, &ast.LocalAssignStmt{Names: local.Names}))
			s = at(s, &ast.AssignStmt{Lhs: []ast.Expr{identifier(s, local.Names[0])}, Rhs: local.Exprs})
		}
		out = append(out, w.statement(s))
	}
	return out
}

func (w *rewriter) statement(s ast.Stmt) ast.Stmt {
	w.enter(s)
	defer w.leave()
	switch s := s.(type) {
	case *ast.AssignStmt:
		return w.assignment(s)
	case *ast.FuncDefStmt:
		return w.assignment(definition(s))
	case *ast.LocalAssignStmt:
		w.list(s.Exprs)
	case *ast.FuncCallStmt:
		s.Expr = w.expression(s.Expr)
	case *ast.DoBlockStmt:
		s.Stmts = w.block(s.Stmts)
	case *ast.WhileStmt:
		s.Condition, s.Stmts = w.expression(s.Condition), w.loop(s, s.Stmts)
	case *ast.RepeatStmt:
		s.Condition, s.Stmts = w.expression(s.Condition), w.loop(s, s.Stmts)
	case *ast.IfStmt:
		s.Condition, s.Then, s.Else = w.expression(s.Condition), w.block(s.Then), w.block(s.Else)
	case *ast.NumberForStmt:
		s.Init, s.Limit, s.Step = w.bound(s.Init, "initial value"), w.bound(s.Limit, "limit"), w.bound(s.Step, "step")
		s.Stmts = w.loop(s, s.Stmts)
	case *ast.GenericForStmt:
		w.list(s.Exprs)
		for len(s.Exprs) < 3 && !multiple(s.Exprs[len(s.Exprs)-1]) {
			s.Exprs = append(s.Exprs, at(s, &ast.NilExpr{})) // or stale registers are used
		}
		s.Stmts = w.loop(s, s.Stmts)
	case *ast.ReturnStmt:
		w.list(s.Exprs)
	case *ast.BreakStmt:
		w.breaks++
	default:
		panic(syntaxError{s.Line(), "goto and labels are not part of Lua 5.1"})
	}
	return s
}

// loop rewrites a loop's body, and starts it with a local for two reasons. A
// jump back to another jump goes astray. And a break closes the upvalues of
// inner blocks only if a closure has captured a local of the loop itself.
func (w *rewriter) loop(s ast.Stmt, body []ast.Stmt) []ast.Stmt {
	const name = "(loop)"
	functions, breaks := w.functions, w.breaks
	body = w.block(body)
	prelude := []ast.Stmt{at(s, &ast.LocalAssignStmt{Names: []string{name}})}
	if w.functions > functions && w.breaks > breaks {
		use := at(s, &ast.ReturnStmt{Exprs: []ast.Expr{identifier(s, name)}})
		capture := at(s, &ast.FunctionExpr{ParList: &ast.ParList{}, Stmts: []ast.Stmt{use}})
		prelude = append(prelude, at(s, &ast.LocalAssignStmt{Names: []string{"(capture)"}, Exprs: []ast.Expr{capture}}))
	}
	return append(prelude, body...)
}

// definition spells a function statement as the assignment that it stands for.
func definition(s *ast.FuncDefStmt) *ast.AssignStmt {
	target := s.Name.Func
	if target == nil {
		target = at(s, &ast.AttrGetExpr{Object: s.Name.Receiver, Key: at(s, &ast.StringExpr{Value: s.Name.Method})})
		s.Func.ParList.Names = slices.Insert(s.Func.ParList.Names, 0, "self")
	}
	return at(s, &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{s.Func}})
}

// assignment evaluates everything before it stores anything. gopher-lua would
// compute in the registers of the locals being assigned: "a, b = b, a" would
// not swap, and a call assigned to the last parameter would wreck other locals.
func (w *rewriter) assignment(s *ast.AssignStmt) ast.Stmt {
	w.list(s.Lhs)
	w.list(s.Rhs)
	if len(s.Lhs) == 1 && len(s.Rhs) == 1 && direct(s.Lhs[0], s.Rhs[0]) {
		return store(s, s.Lhs[0], s.Rhs[0])
	}
	var steps []ast.Stmt
	values := make([]string, len(s.Lhs))
	for i, target := range s.Lhs {
		values[i] = fmt.Sprintf("(value %d)", i)
		if field, ok := target.(*ast.AttrGetExpr); ok {
			names := []string{fmt.Sprintf("(table %d)", i), fmt.Sprintf("(key %d)", i)}
			steps = append(steps, at(s, &ast.LocalAssignStmt{Names: names, Exprs: []ast.Expr{field.Object, field.Key}}))
			field.Object, field.Key = identifier(s, names[0]), identifier(s, names[1])
		}
	}
	steps = append(steps, at(s, &ast.LocalAssignStmt{Names: values, Exprs: s.Rhs}))
	for i, target := range slices.Backward(s.Lhs) {
		steps = append(steps, store(s, target, identifier(s, values[i])))
	}
	return at(s, &ast.DoBlockStmt{Stmts: steps})
}

// direct reports whether value can be stored in target without a temporary.
func direct(target, value ast.Expr) bool {
	switch value.(type) {
	case *ast.FuncCallExpr, *ast.LogicalOpExpr, *ast.Comma3Expr:
		_, isField := target.(*ast.AttrGetExpr)
		return isField
	}
	return true
}

func store(s ast.Stmt, target, value ast.Expr) ast.Stmt {
	if field, ok := target.(*ast.AttrGetExpr); ok {
		call := &ast.FuncCallExpr{Func: identifier(s, opStore), Args: []ast.Expr{field.Object, field.Key, value}}
		return at(s, &ast.FuncCallStmt{Expr: at(s, call)})
	}
	return at(s, &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{value}})
}

// bound lets a numeric loop take strings, as in "for i = 1, ARGV[1]".
func (w *rewriter) bound(e ast.Expr, role string) ast.Expr {
	switch e.(type) {
	case nil:
		return nil
	case *ast.NumberExpr, *ast.UnaryLenOpExpr:
		return w.expression(e)
	}
	return operator(e, opBound, at(e, &ast.StringExpr{Value: role}), w.expression(e))
}

func (w *rewriter) list(exprs []ast.Expr) {
	for i, e := range exprs {
		exprs[i] = w.expression(e)
	}
}

// single rewrites an expression and cuts it to one value.
func (w *rewriter) single(e ast.Expr) ast.Expr {
	e = w.expression(e)
	switch e := e.(type) {
	case *ast.FuncCallExpr:
		e.AdjustRet = true
	case *ast.Comma3Expr:
		e.AdjustRet = true
	}
	return e
}

func (w *rewriter) expression(e ast.Expr) ast.Expr {
	if e == nil {
		return nil
	}
	w.enter(e)
	defer w.leave()
	switch e := e.(type) {
	case *ast.NumberExpr:
		n, ok := parseNumber(e.Value)
		if !ok {
			panic(syntaxError{e.Line(), fmt.Sprintf("malformed number near '%.80s'", strings.ToValidUTF8(e.Value, ""))})
		}
		e.Value = strconv.FormatFloat(n, 'g', -1, 64) // gopher-lua reads 010 as octal
		w.constant(e, e.Value)
	case *ast.StringExpr:
		w.constant(e, e.Value)
	case *ast.IdentExpr:
		w.constant(e, e.Value)
	case *ast.AttrGetExpr:
		e.Object, e.Key = w.expression(e.Object), w.expression(e.Key)
	case *ast.FuncCallExpr:
		w.constant(e, e.Method)
		e.Func, e.Receiver = w.expression(e.Func), w.expression(e.Receiver)
		w.list(e.Args)
	case *ast.LogicalOpExpr:
		e.Lhs, e.Rhs = w.expression(e.Lhs), w.expression(e.Rhs)
	case *ast.RelationalOpExpr:
		e.Lhs, e.Rhs = w.expression(e.Lhs), w.expression(e.Rhs)
	case *ast.ArithmeticOpExpr:
		e.Lhs, e.Rhs = w.expression(e.Lhs), w.expression(e.Rhs)
	case *ast.UnaryMinusOpExpr:
		e.Expr = w.expression(e.Expr)
	case *ast.UnaryNotOpExpr:
		e.Expr = w.expression(e.Expr)
	case *ast.UnaryLenOpExpr:
		e.Expr = w.expression(e.Expr)
	case *ast.StringConcatOpExpr:
		return w.concatenation(e)
	case *ast.TableExpr:
		return w.constructor(e)
	case *ast.FunctionExpr:
		w.functions++
		outer := w.constants
		w.constants = map[string]struct{}{}
		e.Stmts = w.block(e.Stmts)
		w.constants = outer
		return operator(e, opClosure, e)
	}
	return e
}

func (w *rewriter) concatenation(e *ast.StringConcatOpExpr) ast.Expr {
	var operands []ast.Expr
	for rest := ast.Expr(e); ; {
		link, ok := rest.(*ast.StringConcatOpExpr)
		if !ok {
			return operator(e, opConcat, append(operands, w.single(rest))...)
		}
		operands, rest = append(operands, w.single(link.Lhs)), link.Rhs
	}
}

// constructor leaves a trailing call or "..." for the operator to append.
func (w *rewriter) constructor(e *ast.TableExpr) ast.Expr {
	var trailing []ast.Expr
	if last := len(e.Fields) - 1; last >= 0 && e.Fields[last].Key == nil && multiple(e.Fields[last].Value) {
		trailing, e.Fields = []ast.Expr{w.expression(e.Fields[last].Value)}, e.Fields[:last]
	}
	var keyed, listed []*ast.Field
	for _, f := range e.Fields {
		f.Value = w.single(f.Value)
		switch f.Key.(type) {
		case nil:
			listed = append(listed, f)
			continue
		case *ast.StringExpr:
			f.Key = w.expression(f.Key)
		default:
			f.Key = operator(e, opKey, w.single(f.Key))
		}
		keyed = append(keyed, f)
	}
	if len(listed) > maxListFields {
		panic(syntaxError{e.Line(), fmt.Sprintf("function has more than %d items in a constructor", maxListFields)})
	}
	if len(listed) >= lua.FieldsPerFlush {
		e.Fields = slices.Concat(keyed, listed) // a key just after a full batch would corrupt it
	}
	if len(keyed) == 0 {
		// A table that starts with no hash part gets a huge one at its first key.
		hint := &ast.Field{Key: at(e, &ast.StringExpr{}), Value: at(e, &ast.NilExpr{})}
		e.Fields = slices.Insert(e.Fields, 0, hint)
	}
	return operator(e, opTable, append([]ast.Expr{e, integer(e, len(keyed)), integer(e, len(listed))}, trailing...)...)
}
