package testserver

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// Chromium starts a headless browser until the test ends, and returns its tab.
// The listener is given the tab's DevTools events.
func Chromium(t testing.TB, listener func(event any)) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(Require(t, "chromium", "chromium")), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // its sandbox refuses root
		chromedp.WSURLReadTimeout(time.Minute))
	bounded, giveUp := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(giveUp)
	browser, stop := chromedp.NewExecAllocator(bounded, options...)
	t.Cleanup(stop)
	tab, closeTab := chromedp.NewContext(browser, chromedp.WithListener(listener))
	t.Cleanup(closeTab)
	if err := chromedp.Do(tab); err != nil {
		t.Fatalf("chromium did not start: %v", err)
	}
	return tab
}
