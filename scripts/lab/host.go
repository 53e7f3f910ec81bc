//go:build linux

package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// The main thread cannot end, and stands for the process in /proc, so no host may get it.
func init() { runtime.LockOSThread() }

// Host is a machine with its own network stack, host name and mounts. It shares the files of the others.
//
// It is one thread in namespaces of its own. Whatever that thread starts or opens is on the host.
type Host struct {
	// Port is the first interface, which gives the host its IP, IP6 and Device.
	*Port
	Name  string
	Ports []*Port
	// Unprivileged makes the host's user, who runs wireproof, "nobody" and not root.
	Unprivileged bool

	lab    *Lab
	thread int
	work   chan func()
	router bool
}

// Host makes a host that has only loopback. Its name has at most 12 characters.
func (l *Lab) Host(name string) *Host {
	l.Helper()
	h := &Host{Name: name, lab: l, work: make(chan func())}
	go func() {
		runtime.LockOSThread() // for good: the thread ends with the goroutine
		for job := range h.work {
			job()
		}
	}()
	l.Cleanup(func() { close(h.work) })
	l.Must(h.Do(h.isolate))
	l.Cleanup(h.killAll)
	l.hosts = append(l.hosts, h)
	h.Sysctl("net.ipv6.conf.all.accept_dad=0", "net.ipv6.conf.default.accept_dad=0",
		"net.ipv4.conf.all.rp_filter=0", "net.ipv4.conf.default.rp_filter=0")
	h.Configure("link set lo up")
	return h
}

// Hosts makes hosts named by a prefix and a number from 1.
func (l *Lab) Hosts(prefix string, count int) (hosts []*Host) {
	for i := range count {
		hosts = append(hosts, l.Host(prefix+strconv.Itoa(i+1)))
	}
	return hosts
}

// Router makes a host that forwards. It chooses among equal routes by the 5-tuple, and over IPv6 by the flow label too.
func (l *Lab) Router(name string) *Host {
	h := l.Host(name)
	h.router = true
	// Hash policy 1 would reuse the sending socket's random hash, which veth passes on.
	h.Sysctl("net.ipv4.ip_forward=1", "net.ipv6.conf.all.forwarding=1",
		"net.ipv4.fib_multipath_hash_policy=3", "net.ipv4.fib_multipath_hash_fields=0x37",
		"net.ipv6.fib_multipath_hash_policy=3", "net.ipv6.fib_multipath_hash_fields=0x3f")
	return h
}

func (h *Host) isolate() error {
	h.thread = unix.Gettid()
	if err := unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("unshare: %w", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making the mounts private: %w", err)
	}
	// A sysfs shows the interfaces of the namespace that mounted it.
	return errors.Join(unix.Mount("sysfs", "/sys", "sysfs", 0, ""), unix.Sethostname([]byte(h.Name)))
}

// Do calls job on the host, to open a socket or a file there. Goroutines that job starts are not on the host.
func (h *Host) Do(job func() error) error {
	result := make(chan error)
	h.work <- func() { result <- job() }
	return <-result
}

// Sysctl sets kernel parameters, each written name=value.
func (h *Host) Sysctl(settings ...string) {
	h.lab.Helper()
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		path := "/proc/sys/" + strings.ReplaceAll(name, ".", "/")
		h.lab.Must(h.Do(func() error { return os.WriteFile(path, []byte(value), 0) }))
	}
}

// Configure runs commands of ip(8), such as "link set lo up".
func (h *Host) Configure(commands ...string) {
	h.lab.Helper()
	h.Sh("ip -batch", h.lab.File("commands", strings.Join(commands, "\n")+"\n"))
}

// Netns names the host after "netns" in a command of ip(8).
func (h *Host) Netns() string { return strconv.Itoa(h.thread) }

// Counter reads an SNMP counter, such as TcpInCsumErrors.
func (h *Host) Counter(name string) int {
	h.lab.Helper()
	return h.lab.Atoi(h.Sh("nstat -asz", name, "| awk 'NR == 2 { print $2 }'"))
}

// AwaitPort waits until something listens on a TCP port.
func (h *Host) AwaitPort(port int) {
	h.lab.Helper()
	h.lab.Await(fmt.Sprintf("port %d of %s", port, h.Name), func() bool { return h.listens(port) })
}

func (h *Host) listens(port int) bool { return h.Sh("ss -Hltn sport = :"+strconv.Itoa(port)) != "" }

// PIDs lists the processes on the host: those of one program, or all for "".
func (h *Host) PIDs(program string) (pids []int) {
	own, err := os.Readlink("/proc/self/task/" + h.Netns() + "/ns/net")
	h.lab.Must(err)
	processes, err := filepath.Glob("/proc/[0-9]*")
	h.lab.Must(err)
	for _, process := range processes {
		if namespace, _ := os.Readlink(process + "/ns/net"); namespace != own {
			continue
		}
		if name, _ := os.ReadFile(process + "/comm"); program == "" || string(name) == program+"\n" {
			pids = append(pids, h.lab.Atoi(filepath.Base(process)))
		}
	}
	return pids
}

// killAll ends what the host's processes left behind, such as an ssh session.
func (h *Host) killAll() {
	for _, pid := range h.PIDs("") {
		_ = unix.Kill(pid, unix.SIGKILL)
	}
}
