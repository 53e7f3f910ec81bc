package report

import (
	"embed"
	"strings"
	"sync"
	"text/template"

	"wireproof/internal/phrase"
)

//go:embed *.tmpl
var proseFiles embed.FS

var proseTemplates = sync.OnceValue(func() *template.Template {
	functions := template.FuncMap{"grouped": phrase.Grouped[int64], "counted": phrase.Counted[int64], "size": size}
	return template.Must(template.New("").Funcs(functions).ParseFS(proseFiles, "*.tmpl"))
})

// prose fills in a template as one paragraph. Its line breaks and indents count as one space.
func prose[T any](name string, data T) string {
	var text strings.Builder
	if err := proseTemplates().ExecuteTemplate(&text, name, data); err != nil {
		text.WriteString(" " + err.Error())
	}
	isSpace := func(r rune) bool { return r == ' ' || r == '\n' || r == '\t' }
	return strings.Join(strings.FieldsFunc(text.String(), isSpace), " ")
}
