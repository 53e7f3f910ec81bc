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

// filesIn replaces each directory among the paths by the files that it has to read.
func filesIn(paths []string) (files []string, unread []error) {
	for _, path := range paths {
		if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
			files = append(files, path)
			continue
		}
		found, err := logsAndDumps(path)
		if files = append(files, found...); err != nil {
			unread = append(unread, err)
		}
	}
	return files, unread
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
