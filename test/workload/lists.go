package workload

func init() {
	families = append(families, (*Generator).Lists)
	placeholders["<timeout>"] = oneOf("0", "1", "0.0001", "2.5", ".5", "1e-400")
}

// Lists returns a list command. LMOVEM is left out, since Redis has it only
// from 8.10.
func (g *Generator) Lists() [][]byte {
	if g.rng.IntN(4) == 0 {
		return g.From("LPUSH|RPUSH <key> <value> [ <value> <value> [ <value> <value> <value> ] ]")
	}
	return g.From(
		"LPUSHX|RPUSHX <key> <value> [ <value> ]",
		"LPOP|RPOP <key> [ <count> ]",
		"BLPOP|BRPOP <key> [ <key> [ <key> ] ] <timeout>",
		"LMPOP 2 <key> <key> LEFT|RIGHT [ COUNT <count> ]",
		"BLMPOP <timeout> 2 <key> <key> LEFT|RIGHT [ COUNT <count> ]",
		"LMOVE <key> <key> LEFT|RIGHT LEFT|RIGHT",
		"BLMOVE <key> <key> LEFT|RIGHT LEFT|RIGHT <timeout>",
		"RPOPLPUSH <key> <key>",
		"BRPOPLPUSH <key> <key> <timeout>",
		"LLEN <key>",
		"LINDEX <key> <index>",
		"LRANGE <key> <index> <index>",
		"LRANGE <key> 0 -1",
		"LPOS <key> <value> [ RANK -2|-1|0|1|2 ] [ COUNT <count> ] [ MAXLEN <count> ]",
		"LSET <key> <index> <value>",
		"LINSERT <key> BEFORE|AFTER <value> <value>",
		"LREM <key> -2|-1|0|1|2 <value>",
		"LTRIM <key> 0|1|<index> -1|-2|<index>",
	)
}
