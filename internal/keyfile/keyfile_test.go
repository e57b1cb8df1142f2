package keyfile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func read(t *testing.T, name, column, text string) ([]string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path, column)
}

func TestFilesAsSavedReadLikeCleanOnes(t *testing.T) {
	const clean = "hits,sku\n9,007\n8,\"a,b/é\"\n7,\"5\"\" disk\"\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ name, column, text string }{
		{"ids.csv", "sku", clean},
		{"ids.csv", "2", clean},
		{"ids.csv", "sku", utf16},
		{"ids.csv", "sku", clean + "24,Total\n"},
		{"ids.txt", "", "```text\n007\na,b/é\n5\" disk\n```\n"},
		{"ids.csv", "sku", clean + "\ufeff" + clean},
		{"ids.csv", "SKU", "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n\r\n,\r\n")},
		{"ids.csv", "sku", strings.ReplaceAll(clean, "\n", "\r")},
		{"ids.csv", "sku", "SKU\nTop sellers, May\n\n Sku ;price\n=\"007\";1,5\n;;\na,b/é;2,5\n5\" disk;3\n007;4"},
		{"ids.txt", "product id", "\tProduct_ID\n\t007\n\ta,b/é\n\t5\" disk\n"},
		{"ids.txt", "sku", " sku | n \n-----+---\n 007 | 1\n a,b/é | 2\n 5\" disk | 3\n(3 rows)\n"},
		{"ids.csv", "sku", "sku\n007\na,b/é\n5\" disk"},
		{"ids.csv", "", "productId\n007\n\"a,b/é\"\n5\" disk"},
		{"ids.csv", "", "007\n\"a,b/é\"\n5\" disk"},
		{"ids.txt", "", "\ufeffID\r\n 007\u00a0\r\n\r\na,b/é\r\n007\r\n5\" disk"},
	} {
		if got, err := read(t, c.name, c.column, c.text); !slices.Equal(got, []string{"007", "a,b/é", `5" disk`}) {
			t.Errorf("%q gave %q, %v", c.text, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ name, column, text, want string }{
		{"ids.csv", "skus", "Title\nSKU;n\n1;2", `has no column "skus"; did you mean "SKU"?`},
		{"ids.csv", "sku", "a,b\n1,2", `choose from "a", "b"`},
		{"ids.csv", "3", "a,b\n1,2", ":1: there is no column 3"},
		{"ids.csv", "id", "id,n,ID\n1,2,3", ":1: columns 1 and 3 are both headed"},
		{"ids.csv", "", "a;b\n1;2", `:1: there are several columns: "a", "b"`},
		{"ids.csv", "", "product\nshoe", `:1: "product" may be a heading or a key`},
		{"ids.csv", "", "Top 100\nsku\n1", `:2: "sku" may be a heading`},
		{"ids.csv", "id", "id;n\n1;1\n1,2E+11;2", `:3: "1,2E+11" is what a spreadsheet left`},
		{"ids.csv", "id", "n,id\na,b,1", ":2: this row has 3 cells and the header 2"},
		{"ids.csv", "id", "id,n\n1,\"a\n2,b\n", ":2: a cell's quotes do not pair up"},
		{"ids.csv", "id", "id,n\n0,5\"\n1,\"a\n2,b\n", ":3: a cell's quotes do not pair up"},
		{"ids.csv", "id", "id\n", "has no keys"},
		{"ids.txt", "", "a\tb", ":1: this line has columns"},
		{"ids.txt", "", "a\nb\x1b[0m", `:2: the key "b\x1b[0m" holds`},
		{"ids.txt", "", "caf\xe9", `:1: the key "caf\xe9" is not UTF-8`},
		{"ids.xlsx", "", "PK\x03\x04\x00", "save it as CSV UTF-8"},
		{"ids.txt", "", strings.Repeat("a", maxKeyBytes+1), "limit of 4,096 bytes"},
		{"ids.csv", "id", "id\n" + strings.Repeat(",", maxLineBytes+1), ":2: this line is longer than the limit of 1 MB"},
	} {
		if got, err := read(t, c.name, c.column, c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q gave %q, %v; want %s", c.text, got, err, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("Title\nsku;n\n\"a\";1\n", "sku", true)
	f.Add("id\n1\n2\n", "", false)
	f.Add("1,=\"2\"\n", "2", true)
	f.Fuzz(func(t *testing.T, text, column string, table bool) {
		keys, err := parse(map[bool]string{true: "ids.csv", false: "ids.txt"}[table], text, column)
		if (err == nil) == (len(keys) == 0) || err != nil && strings.ContainsAny(err.Error(), "\n\x1b") {
			t.Fatalf("got %q, %q", keys, err)
		}
		for i, key := range keys {
			if Check(key) != nil || slices.Index(keys, key) != i {
				t.Fatalf("key %d is %q", i, key)
			}
		}
	})
}
