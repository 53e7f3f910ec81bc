// Package kube lists a cluster's nodes, and keeps a pod on some of them for the length of
// one command. It reaches Kubernetes only through the user's kubectl.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"wireproof/internal/hint"
	"wireproof/internal/lazy"
	"wireproof/internal/link/transport"
	"wireproof/internal/secret"
)

// Kubectl runs the user's kubectl.
type Kubectl struct {
	// Command adds arguments to its command line, which holds the Secrets.
	Command func(args ...string) *exec.Cmd
	Secrets secret.Values
}

// answerTime bounds one kubectl, which may list thousands of nodes over a slow link.
const answerTime = 2 * time.Minute

// Start runs one kubectl, away from the terminal.
func (k Kubectl) Start(args ...string) (*transport.Process, error) {
	return transport.Start(transport.Detached(k.Command(args...)), "kubectl", k.Secrets)
}

// run returns what kubectl prints.
func (k Kubectl) run(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	process, err := k.Start(args...)
	if err != nil {
		return nil, err
	}
	defer process.Reset() //nolint:errcheck // it only closes pipes
	defer context.AfterFunc(ctx, func() { _ = process.Reset() })()
	_ = process.SetReadDeadline(time.Now().Add(answerTime))
	go func() {
		// A write that fails shows in the read.
		_, _ = process.Write(input)
		_ = process.CloseWrite()
	}()
	output, err := io.ReadAll(process)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, fmt.Errorf("stopped during kubectl %s: %w", args[0], ctx.Err())
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, process.Quote(fmt.Errorf("kubectl %s gave no answer in %v", args[0], answerTime))
	}
	return output, Explain(err)
}

// list returns the objects that a kubectl get finds.
func list[T any](ctx context.Context, k Kubectl, args ...string) ([]T, error) {
	output, err := k.run(ctx, nil, append([]string{"get", "-o", "json"}, args...)...)
	if err != nil {
		return nil, err
	}
	var found struct{ Items []T }
	if err := json.Unmarshal(output, &found); err != nil {
		return nil, fmt.Errorf("kubectl get printed no list: %w", err)
	}
	return found.Items, nil
}

// ErrForbidden marks a request that the user's role does not allow.
var ErrForbidden = errors.New("forbidden")

var (
	forbiddenWords = lazy.Regexp(`cannot (\w+) resource \\?"([\w/]+)`)
	securityWords  = lazy.Regexp(`violates PodSecurity .*`)
)

// Explain names the permission or the program that a failed kubectl lacked.
func Explain(err error) error {
	exit, exited := errors.AsType[*transport.ExitError](err)
	if !exited {
		return err
	}
	if lack := forbiddenWords().FindStringSubmatch(exit.Stderr); lack != nil {
		err := transport.Mark(fmt.Errorf("you lack the permission to %s %s", lack[1], lack[2]), ErrForbidden)
		return hint.With(err, "--kube needs to list nodes, and in the context's namespace to create, get and delete "+
			"jobs and pods, to patch jobs, to list pods, and to create pods/exec")
	} else if rule := securityWords().FindString(exit.Stderr); rule != "" {
		return hint.With(errors.New("a pod "+rule),
			"--host-network and --capture need a namespace whose pod security is privileged; "+
				"name one with --kube-command 'kubectl -n NAME'")
	} else if exit.Code == 127 {
		return hint.With(err, "install kubectl, or name another program with --kube-command")
	}
	return err
}
