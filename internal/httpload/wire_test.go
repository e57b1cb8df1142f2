package httpload

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"testing"
)

func TestWritesToAFullSocketReturnAndKeepTheirOrder(t *testing.T) {
	t.Parallel()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	w, _, err := route{}.connect(t.Context(), listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	peer := must(listener.Accept())
	defer func() { _, _ = w.Close(), peer.Close() }()

	want := make([]byte, 16<<20)
	must(rand.NewChaCha8([32]byte{}).Read(want))
	for piece := range slices.Chunk(want, 10_000) {
		must(w.Write(piece))
	}
	if !w.writing() {
		t.Error("the socket never filled")
	}
	got := make([]byte, len(want))
	must(io.ReadFull(peer, got))
	if !bytes.Equal(got, want) {
		t.Error("the bytes came changed")
	}
}
