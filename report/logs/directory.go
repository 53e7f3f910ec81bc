package logs

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"wireproof/internal/hint"
	"wireproof/receiver/evidence"
)

var logExtensions = []string{".jsonl", ".json", ".log"}

// Inputs are the files to read.
type Inputs struct {
	Files []string
	// unread says what is wrong with the directories that were given.
	unread []error
}

// InputsAt takes each directory among the paths for the logs and dumps in it.
func InputsAt(paths []string) (in Inputs) {
	for _, path := range paths {
		if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
			in.Files = append(in.Files, path)
			continue
		}
		found, err := logsAndDumps(path)
		if in.Files = append(in.Files, found...); err != nil {
			in.unread = append(in.unread, err)
		}
	}
	return in
}

// logsAndDumps lists the logs in and below dir, and then the dumps, which add the damage that no log has.
func logsAndDumps(dir string) ([]string, error) {
	var logs, dumps []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch extension := strings.ToLower(filepath.Ext(name)); {
		case err != nil:
			return fmt.Errorf("%s: %w", dir, err)
		case entry.IsDir() || strings.HasPrefix(entry.Name(), "."):
		case extension == evidence.DumpExtension:
			dumps = append(dumps, filepath.Join(dir, name))
		case slices.Contains(logExtensions, extension):
			logs = append(logs, filepath.Join(dir, name))
		}
		return nil
	})
	if err == nil && len(logs)+len(dumps) == 0 {
		err = hint.With(fmt.Errorf("the directory %s holds no dump and no log", dir),
			"a log ends in .jsonl, .json or .log; name any other file yourself")
	}
	return append(logs, dumps...), err
}
