//go:build lab

package lab

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"wireproof/internal/event"
)

// hostedKubectl stands in for the kubelets. It reports a pod as running if a file has its node's address and
// namespace, and runs an exec on that host once the API server has allowed it. Its flags are in $as.
const hostedKubectl = `#!/bin/sh
cd %s
case $1 in
exec)
	kubectl $as auth can-i -q create pods --subresource exec || exec kubectl $as "$@"
	read -r _ host <"$3"
	shift 6
	exec nsenter --net --uts --target "$host" "$@" ;;
create)
	objects=$(cat)
	echo "$objects" | kubectl $as "$@" || exit
	echo "$objects" | awk -F '[ "]+' '$2 == "name:" { pod = $3 } $2 == "nodeName:" && $3 { print pod, $3 }' |
		while read -r pod node; do
			cp "$node" "$pod" 2>/dev/null && read -r ip _ <"$pod" || continue
			kubectl patch pod "$pod" --subresource status --type merge -p "status: {podIP: $ip, podIPs: [{ip: $ip}],
				containerStatuses: [{name: wireproof, state: {running: {}}}]}" >/dev/null
		done ;;
*) exec kubectl $as "$@" ;;
esac
`

// hostedCluster is a real control plane, whose three nodes are hosts without kubelets.
type hostedCluster struct {
	cluster
	nodes   []*Host
	dir     string
	wrapper string
}

func newHostedCluster(l *Lab) hostedCluster {
	control, nodes, dir := l.Host("control"), l.Hosts("node-", 3), l.Dir()
	l.Switch(append(slices.Clone(nodes), control)...)
	k := hostedCluster{
		newCluster(control, "job,ttl-after-finished,garbagecollector,serviceaccount"), nodes, dir,
		l.File("kubectl", fmt.Sprintf(hostedKubectl, dir)),
	}
	for i, node := range nodes {
		k.addNode(node.Name, fmt.Sprint("zone-", i/2+1), "True")
		l.Must(os.WriteFile(dir+"/"+node.Name, []byte(node.IP+" "+node.Netns()+"\n"), 0o644))
	}
	return k
}

func (k hostedCluster) addNode(name, zone, ready string) {
	k.kubectl("create --validate=false -f", k.lab.File("node.yaml", fmt.Sprintf(`---
{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {topology.kubernetes.io/zone: %s}},
  status: {conditions: [{type: Ready, status: '%s'}]}}`, name, zone, ready)))
}

// as runs wireproof with a kubectl that has these flags.
func (k hostedCluster) as(flags string, words ...string) *Process {
	return k.Wireproof(line(words), "--kube-command", Quote("env as="+flags+" sh "+k.wrapper))
}

func (k hostedCluster) awaitNoNodes() {
	k.lab.Await("the end of the nodes", func() bool {
		return All(k.nodes, func(node *Host) bool { return len(node.PIDs("")) == 0 })
	})
}

func TestKubernetesWithoutKubelets(t *testing.T) {
	k := newHostedCluster(Alone(t))
	p := k.as("", "mesh", kubeLight).Exits(0)
	t.Logf("from the command to the verdict in %v", p.Took)
	Equal(p, VerdictsOf(p.Summary()), Verdicts{Intact: 6})
	Equal(p, Sorted(p.Summary().Hosts, func(h event.Host) string { return h.Node.Name + " " + h.Labels["zone"] }),
		[]string{"node-1 zone-1", "node-2 zone-1", "node-3 zone-2"})
	p = k.as("", "mesh --selector topology.kubernetes.io/zone=zone-1", kubeLight).Exits(0)
	Equal(p, Pairs(p.Summary(), event.Intact), []string{"node-1>node-2", "node-2>node-1"})
	p = k.as("", "mesh --node node-3", kubeLight).Exits(0)
	Equal(p, VerdictsOf(p.Summary()), Verdicts{Intact: 4})
	k.awaitEmpty("default")

	killed := k.as("", "mesh -t 10m -b 1M -P 1")
	First[*event.Interval](killed)
	killed.kill()
	k.awaitNoNodes()

	damageLargePackets(k.nodes[0], "postrouting", "ip daddr", k.nodes[2].IP)
	p = k.as("", "mesh --report ticket.zip", kubeLight).Exits(1)
	Equal(p, Pairs(p.Summary(), event.Corrupt), []string{"node-1>node-3"})
	k.Start("wireproof diff", p.Path(*p.Dumped().Dump)).Exits(1)
	k.as("", "recheck", p.Log, "-t 1m").Exits(1)
	k.nodes[0].Mend()

	k.refusals()

	k.addNode("node-4", "zone-2", "False")
	k.addNode("node-5", "zone-2", "True")
	p = k.as("", "mesh", kubeLight).Exits(3)
	Equal(p, VerdictsOf(p.Summary()), Verdicts{Intact: 6, Incomplete: 14})
	p.Says("cannot reach node-4: the node is NotReady").Says("cannot reach node-5: its kubelet did not take up the pod")

	const apply = "apply --validate=strict -k "
	k.kubectl(apply + Repository + "/deploy/kubernetes")
	for _, more := range []string{"job", "host-network", "capture"} {
		k.kubectl(apply+Repository+"/deploy/kubernetes/"+more, "--dry-run=server")
	}
	// That includes what the killed mesh left.
	k.awaitEmpty("default")
	k.awaitNoNodes()
}

// refusals name their cause.
func (k hostedCluster) refusals() {
	wantError(k.as("", "mesh node-1 node-9"), "the cluster has no Linux node node-9")
	wantError(k.as("", "mesh --host-network"), "need a namespace whose pod security is privileged")
	guest := func() *Process { return k.as("--as=guest", "mesh node-1 node-2", kubeLight) }
	grant := func(name, rule string) {
		k.kubectl("create clusterrole", name, rule, "; kubectl create clusterrolebinding", name,
			"--user guest --clusterrole", name)
	}
	wantError(guest(), "you lack the permission to list nodes")
	grant("nodes", "--verb list --resource nodes")
	grant("jobs", "--verb create,get,patch,delete --resource jobs")
	grant("pods", "--verb create,get,list,delete --resource pods")
	wantError(guest(), "you lack the permission to create pods/exec")
	grant("exec", "--verb create --resource pods/exec")
	guest().Exits(0)
}
