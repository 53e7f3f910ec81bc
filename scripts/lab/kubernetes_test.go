//go:build lab

package lab

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
)

// The manifests go to a real API server, and the command lines of the pods that they make run on one switch.
func TestKubernetes(t *testing.T) {
	l := New(t)
	manifests := Repository + "/deploy/kubernetes"
	nodes, control := l.Hosts("node-", 4), l.Host("control")
	l.Switch(append(slices.Clone(nodes), control)...)
	c := newCluster(control)
	for _, node := range nodes {
		c.run("create -f", l.File("node.yaml", fmt.Sprintf(`---
{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/os: linux}},
  spec: {taints: [{key: dedicated, effect: NoExecute}]}}`, node.Name)))
	}
	c.run("apply --validate=strict -k", manifests)
	c.run("create secret generic wireproof --from-literal token=$(openssl rand -hex 16)")

	hostsFile := startReceiverPods(c, nodes)
	runNightlyJob(c, hostsFile)
	runJobOnABadPath(c, manifests, nodes, hostsFile)

	if !All(c.pods(""), func(p pod) bool {
		return All(p.Spec.Containers, func(c container) bool {
			limits := c.Resources.Limits
			return c.SecurityContext.ReadOnlyRootFilesystem && len(limits) == 1 && limits["memory"] != ""
		})
	}) {
		t.Errorf("want a read-only root and a limit on memory alone: %+v", c.pods(""))
	}

	wantAdmitted := func(overlay string, applied func(pod) bool) {
		c.run("apply --validate=strict -k", manifests+"/"+overlay)
		c.run("delete pods --all --grace-period 1")
		c.awaitPods(len(nodes), "", applied)
	}
	wantAdmitted("host-network", func(p pod) bool { return p.Spec.HostNetwork })
	wantAdmitted("capture", func(p pod) bool {
		return slices.Equal(p.Spec.Containers[0].SecurityContext.Capabilities.Add, []string{"NET_RAW"})
	})
}

func (c cluster) want(what, path, want string) {
	c.control.lab.Helper()
	if got := c.get(what, path); got != want {
		c.control.lab.Fatalf("%s of %s is %q, want %q", path, what, got, want)
	}
}

// startReceiverPods wants a receiver on each tainted node, under restricted pod security, that answers both probes.
// It returns a hosts file that stands in for the cluster's DNS.
func startReceiverPods(c cluster, nodes []*Host) (hostsFile string) {
	l := c.control.lab
	pods := map[*Host]pod{}
	for _, node := range nodes {
		pods[node] = c.awaitPods(1, "-l app.kubernetes.io/component=receiver", func(p pod) bool {
			return strings.Contains(string(p.Spec.Affinity), `"`+node.Name+`"`)
		})[0]
		c.run("patch pod", pods[node].Metadata.Name, "--subresource status --type merge -p",
			Quote(fmt.Sprintf(`{"status": {"podIP": %q, "podIPs": [{"ip": %[1]q}]}}`, node.IP)))
	}

	// The Service lists receivers that are not ready.
	const service = "wireproof-receivers"
	c.want("service "+service, "{.spec.clusterIP}", "None")
	var addresses []string
	c.await("the Service's addresses", func() bool {
		addresses = strings.Fields(c.get("endpointslices -l kubernetes.io/service-name="+service,
			"{.items[*].endpoints[?(@.conditions.ready==true)].addresses[*]}"))
		return len(addresses) == len(nodes)
	})
	hostsFile = l.File("hosts", strings.Join(append(addresses, ""), " "+service+"\n"))

	for node, p := range pods {
		receiver, spec := c.start(p, node, hostsFile), p.Spec.Containers[0]
		live := spec.LivenessProbe.HTTPGet
		for _, probe := range []string{
			fmt.Sprintf("bash -c ': </dev/tcp/%s/%d'", node.IP, spec.port(spec.ReadinessProbe.TCPSocket.Port)),
			fmt.Sprintf("curl -fsS http://%s:%d%s", node.IP, spec.port(live.Port), live.Path),
		} {
			l.Await(probe, func() bool { receiver.Want(receiver.Running()); return c.control.Start(probe).Code() == 0 })
		}
	}
	return hostsFile
}

// runNightlyJob wants the CronJob suspended, and its mesh intact and capped.
func runNightlyJob(c cluster, hostsFile string) {
	c.want("cronjob wireproof-nightly", "{.spec.suspend} {.spec.jobTemplate.spec.backoffLimit}", "true 0")
	c.run("create job nightly --from cronjob/wireproof-nightly")
	job := c.runJob("nightly", hostsFile).Exits(0)
	p := c.control.Start("wireproof report --format json <", job.Log).Exits(0)
	pairs := p.Summary().Pairs
	p.Want(len(pairs) == 12, All(pairs, func(pair event.Pair) bool { return pair.BytesVerified < 70e6 }))
	Equal(p, slices.Compact(Sorted(pairs, func(pair event.Pair) string { return pair.Sender.Name })),
		[]string{"node-1", "node-2", "node-3", "node-4"})
}

// runJobOnABadPath wants the Job to exit by the verdict, and its log to give the report with its hex.
func runJobOnABadPath(c cluster, manifests string, nodes []*Host, hostsFile string) {
	damageLargePackets(nodes[1], "postrouting", "ip daddr", nodes[3].IP)
	c.run("kustomize", manifests+"/job |", c.kubectl, "set env --local -f - -o yaml NODES=5 |",
		c.kubectl, "create --validate=strict -f -")
	c.want("job wireproof-mesh", "{.spec.backoffLimit}", "0")
	job := c.runJob("wireproof-mesh", hostsFile).Exits(1)
	p := c.control.Start("wireproof report <", job.Log).Exits(1)
	p.Says("node-2 -> node-4").Says("5 nodes were expected and 4 found")
	p.Want(regexp.MustCompile("de ad|ad be|be ef").MatchString(p.Output()))
	c.control.Start("wireproof report --format html --show-foreign <", job.Log).Exits(1).Says("node-2")
}
