package eventlog_test

import (
	"encoding/json"
	"strings"
	"testing"

	"wireproof/internal/eventlog"
)

func TestDockersRecordsAreJoinedByStream(t *testing.T) {
	record := func(stream, text string) string {
		quoted, _ := json.Marshal(text)
		return `{"log":` + string(quoted) + `,"stream":"` + stream + `","time":"2027-01-02T03:04:05.6Z"}` + "\n"
	}
	first, progress := record("stdout", start+"\n"), record("stderr", "1.0 s\n")
	for text, want := range map[string]string{
		first + progress + record("stdout", summary+"\r\n"):                                        "start summary ",
		"\ufeff" + record("stdout", summary[:30]) + progress + record("stdout", summary[30:]+"\n"): "summary ",
		record("stderr", "1.0") + first:                                                            "start ",
		first + record("stdout", summary)[:60]:                                                     "start damaged:2 ",
		first + summary:                                                                            "start summary ",
	} {
		var got recorder
		if err := eventlog.Read(strings.NewReader(text), &got); err != nil || got.String() != want {
			t.Errorf("%s gave %q, %v", text, got.String(), err)
		}
	}
}
