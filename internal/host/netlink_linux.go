package host

import (
	"net/netip"

	"github.com/jsimonetti/rtnetlink/v2"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// routeQuery adds the source address, which chooses among routing tables, to rtnetlink's message.
type routeQuery struct {
	*rtnetlink.RouteMessage
	source netip.Addr
}

func (q routeQuery) MarshalBinary() ([]byte, error) {
	message, err := q.RouteMessage.MarshalBinary()
	if err != nil {
		return nil, err
	}
	source, err := netlink.MarshalAttributes([]netlink.Attribute{{Type: unix.RTA_SRC, Data: q.source.AsSlice()}})
	return append(message, source...), err
}

// routeInterface does what `ip route get REMOTE from LOCAL` does.
func routeInterface(local, remote netip.Addr) (index int, ok bool) {
	if local.BitLen() != remote.BitLen() || remote.Zone() != "" {
		return 0, false
	}
	conn, err := rtnetlink.Dial(nil)
	if err != nil {
		return 0, false
	}
	defer func() { _ = conn.Close() }()
	bits := uint8(remote.BitLen())
	route := &rtnetlink.RouteMessage{Family: unix.AF_INET, DstLength: bits, SrcLength: bits}
	route.Attributes.Dst = remote.AsSlice()
	if remote.Is6() {
		route.Family = unix.AF_INET6
	}
	replies, _ := conn.Execute(routeQuery{route, local}, unix.RTM_GETROUTE, netlink.Request)
	for _, reply := range replies {
		if found, ok := reply.(*rtnetlink.RouteMessage); ok && found.Attributes.OutIface != 0 {
			return int(found.Attributes.OutIface), true
		}
	}
	return 0, false
}

// listLinks does what `ip -details link show up` does.
func listLinks() (all devices) {
	conn, err := rtnetlink.Dial(nil)
	if err != nil {
		return nil
	}
	defer func() { _ = conn.Close() }()
	if _, err := conn.Send(&rtnetlink.LinkMessage{}, unix.RTM_GETLINK, netlink.Request|netlink.Dump); err != nil {
		return nil
	}
	replies, raw, _ := conn.Receive()
	for i, reply := range replies {
		m, ok := reply.(*rtnetlink.LinkMessage)
		if !ok || m.Attributes == nil || m.Flags&unix.IFF_UP == 0 {
			continue
		}
		l := device{index: int(m.Index), name: m.Attributes.Name, mtu: int(m.Attributes.MTU)}
		if m.Attributes.Info != nil {
			l.kind = m.Attributes.Info.Kind
			l.local, l.remote = outerAddresses(m.Attributes.Info)
		}
		if m.Attributes.Master != nil {
			l.master = int(*m.Attributes.Master)
		}
		if !parentIsElsewhere(raw[i]) {
			l.parent = int(m.Attributes.Type) // rtnetlink's name for IFLA_LINK
		}
		all = append(all, l)
	}
	return all
}

// parentIsElsewhere says that a link's parent is in another namespace, so its index means nothing here.
func parentIsElsewhere(m netlink.Message) bool {
	attributes, err := netlink.NewAttributeDecoder(m.Data[min(len(m.Data), unix.SizeofIfInfomsg):])
	for err == nil && attributes.Next() {
		if attributes.Type() == unix.IFLA_LINK_NETNSID {
			return true
		}
	}
	return err != nil
}

// outerAddresses reads those of VXLAN, and of Geneve, which has the same numbers for its remote one over IPv4.
func outerAddresses(info *rtnetlink.LinkInfo) (local, remote netip.Addr) {
	data, ok := info.Data.(*rtnetlink.LinkData)
	if !ok || info.Kind != "vxlan" && info.Kind != "geneve" {
		return local, remote
	}
	attributes, _ := netlink.UnmarshalAttributes(data.Data)
	for _, attribute := range attributes {
		switch address, isAddress := netip.AddrFromSlice(attribute.Data); {
		case !isAddress:
		case attribute.Type == unix.IFLA_VXLAN_GROUP, attribute.Type == unix.IFLA_VXLAN_GROUP6:
			remote = address
		case attribute.Type == unix.IFLA_VXLAN_LOCAL, attribute.Type == unix.IFLA_VXLAN_LOCAL6:
			local = address
		}
	}
	return local, remote
}
