package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"
)

// callTimeout bounds one call, a login through a credential plugin included.
const callTimeout = time.Minute

// A Cluster says where kubectl goes. What is empty is left to kubectl.
type Cluster struct{ Kubeconfig, Context string }

// kubectl calls the user's program. Objects go through its standard input, so
// that no secret is in an argument.
type kubectl struct {
	Cluster
	program, namespace string
	hider              *strings.Replacer
	// unattended keeps Ctrl-C from reaching kubectl, which then cannot ask for a password.
	unattended bool
}

func newKubectl(ctx context.Context, cluster Cluster, namespace string, hider *strings.Replacer) (kubectl, error) {
	program, err := exec.LookPath("kubectl")
	if err != nil {
		return kubectl{}, errors.New("kubectl is not on the PATH; install it, or print the manifests with --dry-run")
	}
	k := kubectl{Cluster: cluster, program: program, namespace: namespace, hider: hider}
	if k.Context == "" {
		// Held, in case the user switches during the run. Inside a Pod there is none.
		current, _ := k.call(ctx, nil, "config", "current-context")
		k.Context = strings.TrimSpace(string(current))
	}
	return k, ctx.Err()
}

func (k kubectl) command(ctx context.Context, args ...string) *exec.Cmd {
	for _, flag := range [][2]string{{"kubeconfig", k.Kubeconfig}, {"context", k.Context}, {"namespace", k.namespace}} {
		if flag[1] != "" {
			args = append(slices.Clip(args), "--"+flag[0]+"="+flag[1])
		}
	}
	cmd := exec.CommandContext(ctx, k.program, args...)
	cmd.WaitDelay = time.Second // a credential plugin may hold the pipes open
	if k.unattended {
		detach(cmd)
	}
	return cmd
}

func (k kubectl) detached() kubectl {
	k.unattended = true
	return k
}

// call returns kubectl's standard output.
func (k kubectl) call(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var complaints strings.Builder
	cmd := k.command(ctx, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaints
	output, err := cmd.Output()
	switch {
	case err == nil:
		return output, nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, errors.New("kubectl got no answer in time")
	}
	return nil, errors.New(k.quote(cmp.Or(strings.TrimSpace(kubectlNoise.ReplaceAllString(complaints.String(), "")), "kubectl: "+err.Error())))
}

// kubectlNoise is its debugging lines, and the name of its standard input.
var kubectlNoise = regexp.MustCompile(`(?m)^[EWI]\d{4} .*$|error when creating "STDIN": |^error: `)

// quote makes one short line, with no secret, of what the cluster said.
func (k kubectl) quote(text string) string {
	return fmt.Sprintf("%.600s", strings.Join(strings.Fields(k.hider.Replace(text)), " "))
}

func isForbidden(err error) bool { return err != nil && strings.Contains(err.Error(), "(Forbidden)") }

// ask decodes what a call prints.
func ask[T any](ctx context.Context, k kubectl, input []byte, args ...string) (answer T, err error) {
	output, err := k.call(ctx, input, append(args, "-o", "json")...)
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(output, &answer); err != nil {
		return answer, fmt.Errorf("kubectl %s printed what is not JSON: %w", args[0], err)
	}
	return answer, nil
}
