//go:build lab

package lab

import (
	"fmt"
	"strings"
	"testing"

	"wireproof/internal/event"
)

// countedKubectl notes each call. No kubelet runs these pods, so it reports each
// as running once it is created, and in place of an exec it starts the pod's wireproof on this host.
const countedKubectl = `#!/bin/sh
echo "$1" >>%[1]s/calls
case $1 in
exec)
	setsid wireproof node --listen "unix:%[1]s/$3" --timeout 5m >/dev/null 2>&1 </dev/null &
	until [ -S "%[1]s/$3" ]; do sleep 0.1; done
	exec wireproof connect "unix:%[1]s/$3" ;;
create)
	objects=$(cat)
	echo "$objects" | kubectl "$@" || exit
	echo "$objects" | sed -n 's|^  name: \(wireproof-.*-[0-9]*\)$|%[2]s/namespaces/default/pods/\1/status|p' |
		xargs -r %[3]s -X PATCH -H 'Content-Type: application/merge-patch+json' -d '{"status": {"podIP": "%[4]s",
			"podIPs": [{"ip": "%[4]s"}],
			"containerStatuses": [{"name": "wireproof", "state": {"running": {}}}]}}' >/dev/null ;;
*) exec kubectl "$@" ;;
esac
`

// A real API server has 1,000 nodes, and each gets a real wireproof.
func TestKubernetesAtScale(t *testing.T) {
	const nodes = 1000
	l := Alone(t)
	l.Timeout *= 2
	control, _ := linked(l)
	c, dir := newCluster(control, "job,ttl-after-finished,garbagecollector,serviceaccount"), l.Dir()
	var objects strings.Builder
	for i := range nodes {
		fmt.Fprintf(&objects, "---\n{apiVersion: v1, kind: Node, metadata: {name: n%d}, "+
			"status: {conditions: [{type: Ready, status: 'True'}]}}\n", i)
	}
	c.kubectl("create --validate=false -f", l.File("nodes.yaml", objects.String()))
	wrapper := l.File("kubectl", fmt.Sprintf(countedKubectl, dir, "https://"+c.IP+":6443/api/v1",
		"curl -fsS --cacert "+c.dir+"/apiserver.crt --oauth2-bearer "+l.Token, c.IP))
	flags := "--kube-image wireproof --kube-command 'sh " + wrapper + "' -n 16K -l 4K -P 1 -i 0 " +
		"--connect-timeout 2m --stall-timeout 5m"

	p := c.Wireproof("mesh n1 n500 n999", flags).Exits(0)
	p.Want(strings.Count(l.Read(dir+"/calls"), "exec") == 3)

	p = c.Wireproof("mesh --rounds 1 --concurrency 8", flags)
	var most int
	c.await("the mesh", func() bool {
		most = max(most, children(p))
		return !p.Running()
	})
	s := p.Exits(0).Summary()
	t.Logf("%d kubectl at once, %d bytes of log, in %v", most, len(p.Output()), p.Took)
	// 32 keep their link, 32 are logging in, and one renews the lease.
	p.Want(most >= 32, most <= 65, len(Pairs(s, event.Intact)) == nodes)
	l.Await("the end of the nodes", func() bool { return len(c.PIDs("wireproof")) == 0 })
}

// children counts those of a process that have not exited.
func children(p *Process) int {
	states := p.host.Start("ps -o state= --ppid", fmt.Sprint(p.Process.Pid)).Exits(0, 1).Output()
	return strings.Count(states, "\n") - strings.Count(states, "Z")
}
