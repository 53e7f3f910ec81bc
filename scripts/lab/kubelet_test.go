//go:build lab

package lab

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// kubelets is a cluster with a real node in each of three racks. Its pods talk over VXLAN, across one spine.
type kubelets struct {
	cluster
	nodes []*Host
	spine *Host
	// running has each node's first process.
	running map[*Host]*Process
	// partImage is one that the last node lacks, from a registry where nothing listens.
	partImage string
}

func newKubelets(l *Lab) kubelets {
	if _, err := os.Stat("/sys/fs/cgroup/cgroup.controllers"); err == nil {
		l.Skip("the lab nests its kubelets in cgroup v1, and this machine has only v2")
	}
	control := l.Host("control")
	k := kubelets{nodes: l.Hosts("node-", 3), spine: l.Router("spine"), running: map[*Host]*Process{}}
	for i, node := range k.nodes {
		l.Chain(node, l.Router(fmt.Sprint("rack-", i+1)), k.spine)
		node.DisableGSO()
	}
	l.Link(control, k.spine)
	l.Route()
	k.joinPodNetworks(control)

	k.partImage = control.IP + ":5000/shell:1"
	const shell = "mkdir bin; cp /bin/busybox bin; bin/busybox --list | grep -vx busybox | " +
		"while read -r name; do ln -s busybox bin/$name; done"
	images := []string{
		imageArchive(control, "busybox:latest", shell, `"Cmd": ["sleep", "2147483647"]`),
		// As the Containerfile makes it: with no shell.
		imageArchive(control, "wireproof:local", "install -D "+Binary+" usr/bin/wireproof; mkdir data",
			`"Entrypoint": ["/usr/bin/wireproof"], "User": "65532:65532", "WorkingDir": "/data"`),
		imageArchive(control, k.partImage, shell, `"Cmd": ["sh"]`),
	}
	k.cluster = newCluster(control, "'*'")
	k.Start("kube-scheduler --kubeconfig", k.config, "--leader-elect=false --secure-port 0")
	k.Start("coredns -conf", l.File("Corefile",
		fmt.Sprintf(".:53 {\nkubernetes cluster.local {\nkubeconfig %s lab\n}\n}\n", k.config)))
	for i, node := range k.nodes {
		if i == len(k.nodes)-1 {
			images = images[:2]
		}
		labels := fmt.Sprintf("topology.kubernetes.io/zone=zone-%d,example.com/rack=rack-%d", i/2+1, i+1)
		k.running[node] = node.Start("sh -c", Quote(enterCgroups(node)+line([]string{
			"exec setpriv --pdeathsig KILL unshare --mount --ipc --cgroup --pid --kill-child --mount-proc",
			Repository + "/scripts/lab/kubelet.sh", k.config, node.IP, podSubnet(i), control.IP, labels, line(images),
		})))
		l.Cleanup(k.running[node].kill)
	}
	k.await("three ready nodes", func() bool {
		for _, p := range k.running {
			p.Want(p.Running())
		}
		return slices.Equal(k.get("nodes", `{.items[*].status.conditions[?(@.type=="Ready")].status}`),
			[]string{"True", "True", "True"})
	})
	return k
}

func podSubnet(node int) string { return fmt.Sprintf("198.18.%d.0/24", node+1) }

func (k kubelets) joinPodNetworks(control *Host) {
	for i, a := range k.nodes {
		a.Sysctl("net.ipv4.ip_forward=1")
		a.NAT("postrouting", "ip saddr", podSubnet(i), "ip daddr", control.IP, "masquerade")
		for j, b := range k.nodes[:i] {
			overlay := control.lab.Overlay(a, b)
			a.Configure("route add " + podSubnet(j) + " via " + overlay.Of(b).IP)
			b.Configure("route add " + podSubnet(i) + " via " + overlay.Of(a).IP)
		}
	}
}

// imageArchive makes an image of one layer, which a script fills.
func imageArchive(on *Host, name, fill, config string) (path string) {
	l := on.lab
	dir := l.Dir()
	on.Sh("umask 022; mkdir root; cd root;", fill, "; tar -cf", dir+"/layer.tar .")
	on.Sh("cd", dir, "; cp", l.File("config.json", fmt.Sprintf(`{"architecture": %q, "os": "linux",
		"config": {"Env": ["PATH=/usr/bin:/bin"], %s}, "rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`,
		on.Sh("dpkg --print-architecture"), config, sha256.Sum256([]byte(l.Read(dir+"/layer.tar"))))),
		l.File("manifest.json",
			fmt.Sprintf(`[{"Config": "config.json", "RepoTags": [%q], "Layers": ["layer.tar"]}]`, name)),
		".; tar -cf image.tar manifest.json config.json layer.tar")
	return dir + "/image.tar"
}

// enterCgroups makes a node's cgroups below this process's own, whose limits then still hold.
// It returns the script that moves a shell into them.
func enterCgroups(node *Host) (script string) {
	l := node.lab
	for entry := range strings.Lines(l.Read("/proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(entry), ":", 3)
		if fields[1] == "" {
			continue
		}
		// A host has a /sys of its own, without the cgroups.
		parent := filepath.Join(fmt.Sprint("/proc/", os.Getpid(), "/root/sys/fs/cgroup"),
			strings.TrimPrefix(fields[1], "name="), fields[2])
		dir := filepath.Join(parent, "wireproof-lab-"+node.Netns())
		l.Must(os.Mkdir(dir, 0o755))
		l.Cleanup(func() {
			l.Await("the end of "+dir, func() bool {
				return runInRepository("find", dir, "-type", "d", "-delete") == nil
			})
		})
		if fields[1] == "cpuset" {
			script += fmt.Sprintf("for f in cpus mems; do cat %s/cpuset.$f >%s/cpuset.$f; done; ", parent, dir)
		}
		script += "echo $$ >" + dir + "/cgroup.procs; "
	}
	return "set -e; " + script
}
