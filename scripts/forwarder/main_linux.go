// Forwarder joins two new tun devices. It damages some of the full TCP and UDP
// packets that go from the first to the second, and leaves their checksum field
// alone. It can also delay, lose, reorder and duplicate packets, both ways.
// At SIGTERM it prints its counts as JSON. scripts/lab drives it.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

func main() {
	name := flag.String("fault", "shift", "what happens to a segment")
	oneIn := flag.Int("one-in", 25, "strike one in `N` full segments")
	seed := flag.Uint64("seed", 1, "decides which segments, and where")
	var link impairment
	flag.IntVar(&link.lose, "lose", 0, "lose one in `N` packets")
	flag.IntVar(&link.reorder, "reorder", 0, "deliver one in `N` packets after the next")
	flag.IntVar(&link.duplicate, "duplicate", 0, "deliver one in `N` packets twice")
	flag.DurationVar(&link.delay, "delay", 0, "hold each packet back for `DUR`")
	flag.Parse()
	if faults[*name] == nil || *oneIn < 1 || flag.NArg() != 2 {
		log.Fatal("usage: forwarder [-fault NAME] [-one-in N] [FLAG...] NEAR FAR")
	}
	ctx, stop := signal.NotifyContext(context.Background(), unix.SIGTERM, unix.SIGINT)
	defer stop()
	near, far := openTun(flag.Arg(0)), openTun(flag.Arg(1))
	context.AfterFunc(ctx, func() { _ = near.Close() })
	d := newDamager(faults[*name], *oneIn, rand.New(rand.NewPCG(*seed, 0)))
	go link.forward(far, near, rand.New(rand.NewPCG(*seed, 1)), func([]byte) {})
	link.forward(near, far, rand.New(rand.NewPCG(*seed, 2)), d.visit)
	_ = json.NewEncoder(os.Stdout).Encode(d.totals)
}

func openTun(name string) *os.File {
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	request, badName := unix.NewIfreq(name)
	err = errors.Join(err, badName)
	if err == nil {
		request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
		err = unix.IoctlIfreq(fd, unix.TUNSETIFF, request)
	}
	if err != nil {
		log.Fatalf("cannot make %s: %v", name, err)
	}
	return os.NewFile(uintptr(fd), name)
}
