package report

import (
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/result"
)

func TestStatementsSayHowToChoose(t *testing.T) {
	statement := func(name string, behaviour result.Behaviour, counted bool) result.Statement {
		return result.Statement{Label: name + strings.Repeat(" long\x1b", 99), Match: "^" + name, Behaviour: behaviour, Counted: counted}
	}
	for _, c := range []struct {
		statements   []result.Statement
		says, offers string
	}{
		{[]result.Statement{statement("a", result.Holds, true), statement("b", result.EveryRequest, true)}, "is not cached", "'^a'"},
		{[]result.Statement{statement("a", result.Stampedes, false), statement("b", result.Holds, true)}, "leaves out statement 1, which stampedes", "'^a'"},
		{[]result.Statement{statement("a", result.Holds, true), statement("b", result.EveryRequest, false)}, "every request", ""},
	} {
		p := newPage(Style{})
		p.statements(&result.Result{Runs: []result.Run{{Name: "web", Statements: c.statements}}})
		out := p.out.String()
		_, offered, _ := strings.Cut(out, "--origin-match ")
		if !strings.Contains(out, c.says) || strings.TrimSpace(offered) != c.offers || strings.Contains(out, "\x1b") {
			t.Errorf("want %q and %q in\n%s", c.says, c.offers, out)
		}
	}
}
