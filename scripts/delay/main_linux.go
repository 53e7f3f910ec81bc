// Delay is the long path of scripts/bench: two new tun devices, with a delay each way between them.
package main

import (
	"flag"
	"log"
	"time"

	"wireproof/scripts/lab"
)

func main() {
	delay := flag.Duration("by", 25*time.Millisecond, "hold each packet back for `DUR`")
	flag.Parse()
	if flag.NArg() != 2 {
		log.Fatal("usage: delay [-by DUR] NEAR FAR")
	}
	log.Fatal(lab.DelayLine(flag.Arg(0), flag.Arg(1), *delay))
}
