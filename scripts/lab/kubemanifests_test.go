//go:build lab

package lab

import (
	"regexp"
	"slices"
	"strings"

	"wireproof/internal/event"
)

const receiverPods = "pods -n wireproof -l app.kubernetes.io/component=receiver"

// manual returns the shell block of docs/deploying.md that begins with a line.
func (k kubelets) manual(first string) string {
	k.lab.Helper()
	block := regexp.MustCompile("(?s)```sh\n(" + regexp.QuoteMeta(first) + ".*?)```").
		FindStringSubmatch(k.lab.Read(Repository + "/docs/deploying.md"))
	if block == nil {
		k.lab.Fatalf("the manual has no block that begins with %q", first)
	}
	return block[1]
}

// follow runs one of the manual's blocks in a copy of the checkout's manifests, up to the first line that fails.
func (k kubelets) follow(first string) *Process {
	return k.Start("sh -ec", Quote("ln -s "+Repository+"/deploy .\n"+k.manual(first)))
}

// manifests runs the manual's lines on a clean path and on a bad one.
func (k kubelets) manifests() {
	k.follow("kubectl apply -k").Exits(0)
	k.await("a ready watch", func() bool {
		return slices.Equal(k.get("deployments -n wireproof", "{.items[*].status.readyReplicas}"), []string{"1"})
	})
	const job = "kubectl create -k"
	verdict := func() string {
		return line(k.get("pods -n wireproof -l job-name=wireproof-mesh", "{..state.terminated.message}"))
	}
	p := k.follow(job).Exits(0)
	p.Want(strings.HasPrefix(verdict(), "intact"))
	k.kubectl("delete --cascade=foreground -k", Repository+"/deploy/kubernetes/job")

	defer k.spine.Mend()
	k.damageOnePair()
	p = k.follow(job).Exits(1).Says("node-1 -> node-3")
	p.Want(strings.HasPrefix(verdict(), "corrupt"), strings.Contains(verdict(), "node-1 -> node-3"))
}

// nightly wants the CronJob suspended, and its mesh to work.
func (k kubelets) nightly() {
	k.kubectl("-n wireproof create job nightly --from cronjob/wireproof-nightly")
	k.kubectl("-n wireproof wait --for condition=Complete job/nightly --timeout 3m")
	p := k.Start("sh -c 'kubectl -n wireproof logs job/nightly | wireproof report --format json'").Exits(0)
	Equal(p, VerdictsOf(p.Summary()), Verdicts{Intact: 6})
	p.Want(All(p.Summary().Pairs, func(pair event.Pair) bool { return pair.BytesVerified < 70e6 }))
	Equal(p, k.get("cronjobs -n wireproof", "{.items[*].spec.suspend}"), []string{"true"})
}

// rollOut applies both options while a node is dead, and wants them on the nodes that live.
func (k kubelets) rollOut() {
	k.Sh("cp -r", Repository+"/deploy/kubernetes .;",
		"sed -i 's/^# components/components/' kubernetes/kustomization.yaml;",
		"kubectl apply --validate=strict -k kubernetes")
	k.await("receivers on the host's network that may capture", func() bool {
		pods := k.kubectl("get", receiverPods, "-o", Quote(`jsonpath={range .items[*]}{.spec.nodeName} `+
			`{.spec.hostNetwork} {..capabilities.add[0]} {.status.containerStatuses[0].ready},{end}`))
		return strings.Contains(pods, "node-1 true NET_RAW true") && strings.Contains(pods, "node-2 true NET_RAW true")
	})
	for _, overlay := range []string{"host-network", "capture"} {
		k.kubectl("apply --dry-run=server --validate=strict -k", Repository+"/deploy/kubernetes/"+overlay)
	}
}
