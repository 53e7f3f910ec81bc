//go:build lab

package lab

import (
	"flag"
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
)

var (
	faultList = flag.String("faults", "shift,stale,foreign,blank,words,column,bit,burst,triplet,stuck",
		"for Payloads")
	payloadList = flag.String("payloads",
		"fio,mixed,Z,sparse,balanced,columns,random,text,addresses,walking,zeros,ones",
		"for Payloads: patterns, Z for the default one under -Z, and fio")
)

// BenchmarkPayloads measures how much damage below TCP gets past the kernel under each payload,
// and how soon it is detected. docs/measurements.md has the method.
func BenchmarkPayloads(b *testing.B) {
	faults, payloads := strings.Split(*faultList, ","), strings.Split(*payloadList, ",")
	header := "| Payload | " + strings.Join(faults, " | ") + " |\n|---|" + strings.Repeat("--:|", len(faults))
	shares, times := header, header
	const row = "%-8v %-10v %8v %8v %8v %8v %10v\n"
	fmt.Printf(row, "fault", "payload", "struck", "changed", "passed", "share", "detected/s")
	for _, payload := range payloads {
		shares, times = shares+"\n| "+payload+" |", times+"\n| "+payload+" |"
		for _, fault := range faults {
			if FaultsByName[fault] == nil {
				b.Fatalf("no fault is called %q", fault)
			}
			alpha, beta, wire := wired(Alone(b), Faults{Damage: FaultsByName[fault]})
			detected, share := "never", "-"
			if after, ok := sendPayload(alpha, beta, payload); ok {
				detected = fmt.Sprint(math.Ceil(100*after.Seconds()) / 100)
			}
			counts, passed := wire.Segments(), wire.Passed()
			if counts.Changed > 0 {
				share = fmt.Sprintf("%.1f%%", 100*float64(passed)/float64(counts.Changed))
			}
			fmt.Printf(row, fault, payload, counts.Struck, counts.Changed, passed, share, detected)
			shares, times = shares+" "+share+" |", times+" "+detected+" |"
		}
	}
	fmt.Printf("\nChanged segments that passed the kernel:\n\n%s\n\nSeconds to the first detection:\n\n%s\n",
		shares, times)
}

// sendPayload returns the time to the first detection, if there was one.
func sendPayload(alpha, beta *Host, payload string) (time.Duration, bool) {
	flags := "--pattern " + payload
	switch payload {
	case "fio":
		return sendByFio(alpha, beta)
	case "Z":
		flags = "-Z"
	}
	defer beta.Receive().Stop()
	p := alpha.Wireproof("send", beta.IP, flags, fmt.Sprint("--on-mismatch continue --ignore-discarded -t ", *seconds))
	if p.Exits(0, 1).Code() == 0 {
		return 0, false
	}
	return First[*event.Mismatch](p).Time.Sub(First[*event.Start](p).Time), true
}

// sendByFio runs 16 jobs, each of which stops at its first bad block. scripts/fio.sh has their flags.
func sendByFio(alpha, beta *Host) (after time.Duration, detected bool) {
	const firstPort, jobs = 5300, 16
	fio := func(h *Host, role string, seconds int, flags string) *Process {
		return h.Start("bash -c", Quote(fmt.Sprintf(
			`source %s/scripts/fio.sh; exec timeout %d "${fio_%s[@]}" --numjobs=%d --bs=64k --port=%d --runtime=%d %s`,
			Repository, seconds+30, role, jobs, firstPort, seconds, flags)))
	}
	reader := fio(beta, "reader", *seconds+1, "")
	defer reader.Stop()
	for job := range jobs {
		beta.AwaitPort(firstPort + job)
	}
	complaint := regexp.MustCompile("verify failed|verify: bad")
	sawDamage := func() bool { return complaint.MatchString(reader.Output() + reader.Errors()) }
	writer := fio(alpha, "writer", *seconds, "--hostname="+beta.IP)
	for writer.Running() && !sawDamage() && alpha.Sh("ss -Htn state established") == "" {
		time.Sleep(5 * time.Millisecond)
	}
	began := time.Now()
	for writer.Running() && !sawDamage() {
		time.Sleep(5 * time.Millisecond)
	}
	after, detected = time.Since(began), sawDamage()
	writer.Code()
	return after, detected
}
