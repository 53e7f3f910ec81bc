package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"wireproof/internal/endpoint"
	"wireproof/internal/settings"
	"wireproof/internal/transport"
)

// meshNodes are the flags that say where a mesh's receivers are.
type meshNodes struct {
	files, names []string
	port         int
	parse        func(address string) (endpoint.Endpoint, error)
}

func (o *meshNodes) bind(flags *pflag.FlagSet) {
	flags.StringArrayVar(&o.files, "nodes", nil, "read receivers from `FILE`, one a line; - is standard input")
	flags.StringArrayVar(&o.names, "dns", nil, "take every address of `NAME[:PORT]` as a receiver")
}

func (o *meshNodes) args() (args []string) {
	for _, file := range o.files {
		args = append(args, "--nodes", file)
	}
	for _, name := range o.names {
		args = append(args, "--dns", name)
	}
	if o.port != transport.DefaultPort {
		args = append(args, "-p", strconv.Itoa(o.port))
	}
	return args
}

// addresses lists each host:port once, in the order given.
func (o *meshNodes) addresses(ctx context.Context, stdin io.Reader, args []string, test settings.Test) ([]string, error) {
	if len(args)+len(o.files)+len(o.names) == 0 {
		return nil, errors.New("mesh takes receivers as arguments, from --nodes FILE or from --dns NAME\nsee 'wireproof mesh --help'")
	}
	var all []string
	for _, arg := range args {
		address, err := o.target(arg)
		if err != nil {
			return nil, err
		}
		all = append(all, address)
	}
	for _, file := range o.files {
		listed, err := o.read(stdin, file)
		if err != nil {
			return nil, fmt.Errorf("--nodes: %w", err)
		}
		all = append(all, listed...)
	}
	for _, name := range o.names {
		found, err := o.resolve(ctx, name, test)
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

// strayInAddress catches a list or a table, which would pass for one absent node.
var strayInAddress = regexp.MustCompile(`[^\w.:%\[\]-]`)

func (o *meshNodes) target(text string) (string, error) {
	text = strings.TrimSpace(text)
	receiver, err := o.parse(text)
	if !errors.Is(err, endpoint.ErrRefused) && strayInAddress.MatchString(text) {
		return "", fmt.Errorf("%.80q is not HOST or HOST:PORT", text)
	}
	return receiver.Address, err
}

const maxNodesFile = 8 << 20

var lineBreak = regexp.MustCompile(`\r\n?|\n`)

func (o *meshNodes) read(in io.Reader, path string) (addresses []string, err error) {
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
	for i, line := range lineBreak.Split(string(list), -1) {
		text, _, _ := strings.Cut(line, "#")
		if strings.TrimSpace(text) == "" {
			continue
		}
		address, err := o.target(text)
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w\ngive one receiver a line, and begin any other text with #", path, i+1, err)
		}
		addresses = append(addresses, address)
	}
	if len(addresses) == 0 {
		return nil, fmt.Errorf("%s lists no node", path)
	}
	return addresses, nil
}

// resolve puts IPv4 first, so that a node with both kinds is tested over that.
func (o *meshNodes) resolve(ctx context.Context, name string, test settings.Test) (addresses []string, err error) {
	target, err := o.target(name)
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(target)
	ips, err := net.DefaultResolver.LookupNetIP(ctx, transport.Network("ip", test.Family()), host)
	if err != nil {
		return nil, fmt.Errorf("%w\ncheck the name, and that it has addresses", err)
	}
	slices.SortFunc(ips, func(a, b netip.Addr) int { return a.Unmap().Compare(b.Unmap()) })
	for _, ip := range ips {
		addresses = append(addresses, net.JoinHostPort(ip.Unmap().String(), port))
	}
	return addresses, nil
}
