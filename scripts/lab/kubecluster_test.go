//go:build lab

package lab

import (
	"fmt"
	"strings"
	"time"
)

// cluster is a real control plane. Its host is also the user's laptop, whose kubectl has an administrator's context.
type cluster struct {
	*Host
	// dir has the API server's certificate, and config is the administrator's kubeconfig.
	dir, config string
}

// newCluster starts the API server, and the controllers that kube-controller-manager's flag names.
func newCluster(control *Host, controllers string) cluster {
	l := control.lab
	c := cluster{control, l.Dir(), l.dir + "/.kube/config"}
	key, certificate := c.dir+"/accounts.key", c.dir+"/apiserver.crt"
	c.Sh("openssl genrsa -out", key, "2048; mkdir", l.dir+"/.kube; cp", l.File("config", fmt.Sprintf(`---
{apiVersion: v1, kind: Config, current-context: lab,
  clusters: [{name: lab, cluster: {server: "https://%s:6443", certificate-authority: %s}}],
  users: [{name: admin, user: {token: %s}}], contexts: [{name: lab, context: {cluster: lab, user: admin}}]}`,
		c.IP, certificate, l.Token)), c.config)
	c.Serve(2379, "etcd --data-dir etcd --unsafe-no-fsync")
	server := c.Serve(6443, "kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address", c.IP,
		"--bind-address", c.IP, "--cert-dir", c.dir, "--service-cluster-ip-range 198.51.100.0/24",
		"--authorization-mode RBAC --kubelet-preferred-address-types InternalIP",
		"--token-auth-file", l.File("tokens.csv", l.Token+",admin,1,system:masters\n"), "--service-account-issuer lab",
		"--service-account-key-file", key, "--service-account-signing-key-file", key)
	l.Cleanup(server.kill)
	c.await("the API server", func() bool { return c.Start("kubectl get --raw /readyz").Code() == 0 })
	c.Start("kube-controller-manager --kubeconfig", c.config, "--leader-elect=false --secure-port 0",
		"--root-ca-file", certificate, "--flex-volume-plugin-dir", l.Dir(), "--controllers", controllers)
	c.namespace("default")
	return c
}

// kill spares the wait for a program that is slow to stop.
func (p *Process) kill() { p.Signal(9) }

func (c cluster) kubectl(words ...string) string {
	c.lab.Helper()
	return c.Sh("kubectl", line(words))
}

// await asks seldom, since each kubectl takes much of a processor.
func (c cluster) await(what string, done func() bool) {
	c.lab.Helper()
	c.lab.Await(what, func() bool { time.Sleep(time.Second / 2); return done() })
}

// get returns the words of one field of what kubectl gets, in its JSONPath.
func (c cluster) get(what, path string) []string {
	c.lab.Helper()
	return strings.Fields(c.kubectl("get", what, "-o", Quote("jsonpath="+path)))
}

// namespace makes one under restricted pod security, and returns the flag that has wireproof use it.
func (c cluster) namespace(name string) (flag string) {
	c.kubectl("apply --server-side -f", c.lab.File("namespace.yaml", fmt.Sprintf(`---
{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: restricted}}}`,
		name)))
	c.await("a service account", func() bool { return len(c.get("serviceaccounts -n "+name, "{.items[*].kind}")) > 0 })
	return "--kube-command 'kubectl -n " + name + "'"
}

// awaitEmpty waits until a namespace has nothing of what --kube makes.
func (c cluster) awaitEmpty(namespace string) {
	c.lab.Helper()
	c.await("the end of the pods in "+namespace, func() bool {
		return c.kubectl("get jobs,pods,secrets -o name -n", namespace) == ""
	})
}
