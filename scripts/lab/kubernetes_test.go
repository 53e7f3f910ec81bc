//go:build lab

package lab

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
)

const (
	// kubeLight keeps a mesh short, and kubePatient lets a busy machine take its time over a pod.
	kubeLight   = "-n 1M -P 2"
	kubePatient = "--connect-timeout 1m"
)

var withKubelets = flag.Bool("kubelets", false, "run real kubelets, on a machine that may be lost")

// The cases share one cluster of real kubelets, in this order, and have the processors to themselves.
// They run only when asked to, since a virtual machine has gone down during them for a cause that is not known.
func TestKubernetes(t *testing.T) {
	if !*withKubelets {
		t.Skip("needs -kubelets")
	}
	l := Alone(t)
	const settings = "cd /proc/sys; cat vm/overcommit_memory vm/panic_on_oom kernel/panic* kernel/keys/root_max*"
	outside := l.Host("outside")
	before := outside.Sh(settings)
	k := newKubelets(l)
	for _, c := range []struct {
		name string
		run  func()
	}{
		{"killed", k.killedMesh}, {"clean", k.cleanMesh}, {"images", k.images},
		{"fault", k.plantedFault}, {"manifests", k.manifests}, {"nightly", k.nightly},
		{"nothing is left", func() { k.awaitEmpty("killed"); k.awaitEmpty("default") }},
		{"dead node", k.deadNode}, {"rollout", k.rollOut},
	} {
		began := time.Now()
		c.run()
		t.Logf("%s: %.0f s", c.name, time.Since(began).Seconds())
	}
	if after := outside.Sh(settings); after != before {
		t.Errorf("the machine's settings went from %q to %q", before, after)
	}
}

// killedMesh leaves pods that nobody deletes. The cluster has until a later case to remove them.
func (k kubelets) killedMesh() {
	p := k.Wireproof("mesh -t 10m -b 1M -P 1", k.namespace("killed"), kubePatient)
	First[*event.Interval](p)
	p.Want(len(k.get("pods -n killed", "{.items[*].kind}")) == 3, len(nodeProcesses()) == 3)
	p.kill()
	k.lab.Await("the end of the nodes", func() bool { return len(nodeProcesses())+len(k.PIDs("kubectl")) == 0 })
}

// nodeProcesses lists the wireproofs in the lab's pods.
func nodeProcesses() (found []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		name, _ := os.ReadFile(process + "/comm")
		groups, _ := os.ReadFile(process + "/cgroup")
		if string(name) == "wireproof\n" && strings.Contains(string(groups), "wireproof-lab-") {
			found = append(found, process)
		}
	}
	return found
}

// cleanMesh is the control, in the stock image and under restricted pod security.
func (k kubelets) cleanMesh() {
	p := k.Wireproof("mesh --kube", kubeLight, kubePatient).Exits(0)
	s := p.Summary()
	k.lab.Logf("from the command to the verdict in %v", p.Took)
	Equal(p, Pairs(s, event.Intact), []string{
		"node-1>node-2", "node-1>node-3", "node-2>node-1", "node-2>node-3", "node-3>node-1", "node-3>node-2",
	})
	Equal(p, Sorted(s.Hosts, func(h event.Host) string { return h.Labels["zone"] + " " + h.Labels["rack"] }),
		[]string{"zone-1 rack-1", "zone-1 rack-2", "zone-2 rack-3"})
	p.Want(All(s.Pairs, func(pair event.Pair) bool { return strings.HasPrefix(pair.Receiver.Address, "198.18.") }))
	k.awaitEmpty("default")
	k.follow("wireproof mesh --kube").Exits(0)
}

// images are the project's own, which has no shell, and one that a node cannot pull.
func (k kubelets) images() {
	p := k.Wireproof("mesh --kube-image wireproof:local --selector topology.kubernetes.io/zone=zone-1",
		kubeLight, kubePatient).Exits(0)
	Equal(p, Pairs(p.Summary(), event.Intact), []string{"node-1>node-2", "node-2>node-1"})

	p = k.Wireproof("mesh --kube-image", k.partImage, kubeLight, kubePatient).Exits(3)
	Equal(p, VerdictsOf(p.Summary()), Verdicts{Intact: 2, Incomplete: 4})
	p.Says("cannot reach node-3: it cannot pull the image")
}

// damageOnePair strikes the pods' packets from node-1 to node-3.
func (k kubelets) damageOnePair() {
	k.spine.Filter("postrouting", "ip saddr", k.nodes[0].IP, "ip daddr", k.nodes[2].IP, "udp dport 4789",
		"meta length > 1400", Every(200), Overwrite)
}

// plantedFault is in the spine. The overlay hides it from the pods, and the printed line finds it.
func (k kubelets) plantedFault() {
	defer k.spine.Mend()
	k.damageOnePair()
	p := k.Wireproof("mesh --kube --report ticket.zip", kubeLight, kubePatient).Exits(1)
	Equal(p, Pairs(p.Summary(), event.Corrupt), []string{"node-1>node-3"})
	k.Start("wireproof diff", p.Path(*p.Dumped().Dump)).Exits(1)
	p.Want(len(k.lab.Read(p.Path("ticket.zip"))) > 0)
	k.Wireproof("recheck", p.Log, "-t 1m", kubePatient).Exits(1)

	k.spine.Mend()
	k.spine.Filter("postrouting", "meta l4proto { tcp, udp } th dport { 4789, 20165 } meta length > 1400",
		OneIn(100), Overwrite)
	namespace := k.namespace("hosts")
	k.kubectl("label namespace hosts --overwrite pod-security.kubernetes.io/enforce=privileged")
	p = k.Wireproof("locate -t 5s -b 50M", namespace, kubePatient).Exits(1)
	notes := Filter(p.Summary().Notes, func(note string) bool { return strings.Contains(note, "--host-network") })
	p.Want(len(notes) == 1)
	_, flags, _ := strings.Cut(notes[0], "wireproof locate")
	p = k.Start("wireproof locate", strings.Trim(flags, "`."), "--json").Exits(1)
	p.Want(!Mentions(p.Summary().Notes, "--host-network"), All(p.Summary().Pairs, func(pair event.Pair) bool {
		ip, _, _ := strings.Cut(pair.Receiver.Address, ":")
		return slices.ContainsFunc(k.nodes, func(n *Host) bool { return n.IP == ip })
	}))
}

// deadNode has one that has just died, so that Kubernetes still has it as ready, and one that is NotReady.
func (k kubelets) deadNode() {
	k.running[k.nodes[2]].kill()
	k.kubectl("create -f", k.lab.File("node.yaml",
		"---\n{apiVersion: v1, kind: Node, metadata: {name: node-4, labels: {kubernetes.io/os: linux}}}"))
	p := k.Wireproof("mesh --kube --connect-timeout 15s", kubeLight).Exits(3)
	Equal(p, Pairs(p.Summary(), event.Intact), []string{"node-1>node-2", "node-2>node-1"})
	p.Says("cannot reach node-3: ").Says("cannot reach node-4: the node is NotReady")
	k.awaitEmpty("default")
}
