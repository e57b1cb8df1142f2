package http1

import (
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// A Pin gives the IP addresses of a name and port, as curl's --resolve does.
type Pin struct {
	host string // or * for any
	port uint16
	ips  []netip.Addr
}

// ParsePin reads NAME:PORT:ADDRESS[,ADDRESS...].
func ParsePin(typed string) (Pin, error) {
	host, rest, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(typed), "+"), ":")
	port, addresses, _ := strings.Cut(rest, ":")
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || host == "" || number == 0 {
		return Pin{}, errors.New("takes a name, a port and addresses, as in shop.example:443:10.0.0.1,10.0.0.2")
	}
	pin := Pin{host: host, port: uint16(number)}
	for address := range strings.SplitSeq(addresses, ",") {
		ip, err := netip.ParseAddr(strings.Trim(address, " []"))
		if err != nil {
			return Pin{}, errors.New("takes IP addresses after the port, as in shop.example:443:10.0.0.1,[::1]")
		}
		if !slices.Contains(pin.ips, ip) {
			pin.ips = append(pin.ips, ip)
		}
	}
	return pin, nil
}

// Resolve returns the target with the last of the pins that is for it, if any.
func (t Target) Resolve(pins []Pin) Target {
	for _, pin := range pins {
		if (pin.host == "*" || strings.EqualFold(pin.host, t.Hostname())) && strings.HasSuffix(t.Address, ":"+strconv.Itoa(int(pin.port))) {
			t.pin = &pin
		}
	}
	return t
}

// Pinned is each host:port to dial, or nil if DNS decides.
func (t Target) Pinned() (addresses []string) {
	if t.pin == nil {
		return nil
	}
	for _, ip := range t.pin.ips {
		addresses = append(addresses, netip.AddrPortFrom(ip, t.pin.port).String())
	}
	return addresses
}
