package mesh

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/lazy"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/investigate/mesh/nodelist"
)

// List is where a mesh's nodes come from: arguments, --nodes and --dns.
type List struct {
	Given, Files, Names []string
	// Parse checks one node, and gives its address in full.
	Parse func(text string) (string, error)
	// SSH says that the nodes are ssh destinations, so that an inventory's user and port count.
	SSH bool

	// labels are those that the files give, by address in lower case.
	labels map[string]event.Labels
}

// Addresses lists each node once, in the order given.
func (l *List) Addresses(ctx context.Context, stdin io.Reader, family int) ([]string, error) {
	var all []string
	for _, arg := range l.Given {
		address, err := l.Parse(strings.TrimSpace(arg))
		if err != nil {
			return nil, err
		}
		all = append(all, address)
	}
	for _, file := range l.Files {
		listed, err := l.read(stdin, file)
		if err != nil {
			return nil, fmt.Errorf("--nodes: %w", err)
		}
		all = append(all, listed...)
	}
	for _, name := range l.Names {
		found, err := l.resolve(ctx, strings.TrimSpace(name), family)
		if err != nil {
			return nil, fmt.Errorf("--dns: %w", err)
		}
		all = append(all, found...)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(address string) bool {
		again := seen[strings.ToLower(address)]
		seen[strings.ToLower(address)] = true
		return again
	}), nil
}

var strayInAddress = lazy.Regexp(`[^\w.:%\[\]-]`)

// CheckAddress refuses a pasted list or table row, which would otherwise count as one unreachable node.
func CheckAddress(text string) error {
	if strayInAddress().MatchString(text) {
		return fmt.Errorf("%.80q is not HOST or HOST:PORT", text)
	}
	return nil
}

const maxNodesFile = 8 << 20

func (l *List) read(in io.Reader, path string) (addresses []string, err error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		in = file
	}
	list, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxNodesFile+1))
	if err != nil {
		return nil, err
	} else if len(list) > maxNodesFile {
		return nil, fmt.Errorf("%s is larger than the limit of %v", path, settings.Size(maxNodesFile))
	}
	nodes, err := nodelist.Parse(string(list))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, node := range nodes {
		address, err := l.add(node)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, nodelist.Advise(node.Line, err))
		}
		addresses = append(addresses, address)
	}
	if len(addresses) == 0 {
		return nil, fmt.Errorf("%s lists no node", path)
	}
	return addresses, nil
}

// add keeps the labels of a file's node, and returns its address.
func (l *List) add(node nodelist.Node) (string, error) {
	text := node.Host
	if l.SSH && node.SSHPort != "" {
		text = net.JoinHostPort(strings.Trim(text, "[]"), node.SSHPort)
	}
	if l.SSH && node.SSHUser != "" {
		text = node.SSHUser + "@" + text
	}
	if l.SSH && node.SSHPort != "" {
		text = "ssh://" + text
	}
	address, err := l.Parse(text)
	if err != nil || len(node.Labels) == 0 {
		return address, err
	}
	if l.labels == nil {
		l.labels = map[string]event.Labels{}
	}
	maps.Copy(node.Labels, l.Labels(address))
	l.labels[strings.ToLower(address)] = node.Labels
	return address, settings.CheckLabels(node.Labels)
}

// Labels gives those of one of the Addresses.
func (l *List) Labels(address string) event.Labels { return l.labels[strings.ToLower(address)] }

// fillsAnswer says whether the addresses of either family nearly fill a DNS message, which has 64 KiB at most.
func fillsAnswer(ips []netip.Addr) bool {
	const recordHeader, nearlyFull = 12, 62 << 10
	sizes := map[int]int{}
	for _, ip := range ips {
		length := ip.Unmap().BitLen() / 8
		if sizes[length] += recordHeader + length; sizes[length] >= nearlyFull {
			return true
		}
	}
	return false
}

// resolve puts IPv4 first, so that a node with both kinds is tested over that.
func (l *List) resolve(ctx context.Context, name string, family int) (addresses []string, err error) {
	target, err := l.Parse(name)
	if err != nil {
		return nil, err
	}
	host, port, lacksPort := net.SplitHostPort(target)
	if lacksPort != nil {
		host = target
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, transport.Network("ip", family), host)
	if err != nil {
		return nil, hint.With(err, "check the name, and that it has addresses")
	}
	if fillsAnswer(ips) {
		err := fmt.Errorf("%s has %d addresses, which is all that a DNS answer holds, so some may be missing",
			host, len(ips))
		return nil, hint.With(err, "list the nodes with --nodes or --kube")
	}
	slices.SortFunc(ips, func(a, b netip.Addr) int { return a.Unmap().Compare(b.Unmap()) })
	for _, ip := range ips {
		address := ip.Unmap().String()
		if lacksPort == nil {
			address = net.JoinHostPort(address, port)
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}
