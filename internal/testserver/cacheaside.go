package testserver

import (
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/rueidis"
)

// CacheAsideConfig describes an app that keeps a slow query's answers in Redis.
type CacheAsideConfig struct {
	Redis    string // host:port
	Postgres string // a DSN, which is not dialled before the first miss
	TTL      time.Duration
	// QueryTime is how long PostgreSQL takes over each query.
	QueryTime time.Duration
	// Lock lets one request refill a key while the others wait.
	Lock bool
	// Endpoints take the place of /items, with its TTL and Lock. They share one pool.
	Endpoints []CacheAsideEndpoint
	// Token, if given, is the bearer token that every request needs.
	Token string
}

// A CacheAsideEndpoint is GET /Name/{key}, with a statement of its own.
type CacheAsideEndpoint struct {
	Name string
	TTL  time.Duration
	Lock bool
}

// Query is the endpoint's only statement.
func (e CacheAsideEndpoint) Query() string {
	return "SELECT md5($1) AS " + e.noun() + " FROM pg_sleep($2)"
}

func (e CacheAsideEndpoint) noun() string { return strings.TrimSuffix(e.Name, "s") }

// CacheAsideQuery is the statement of /items.
const CacheAsideQuery = "SELECT md5($1) AS item FROM pg_sleep($2)"

const (
	cacheAsidePool = 10
	lockTTL        = 10 * time.Second
	lockPoll       = 50 * time.Millisecond
)

// unlock leaves alone a lock that has aged out and gone to another request.
var unlock = rueidis.NewLuaScript(`
if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
return 0`)

// CacheAside serves GET /items/{key} until the test ends, and returns its
// host:port. It shares no code with the strategies that the product simulates.
func CacheAside(t testing.TB, config CacheAsideConfig) (addr string) {
	t.Helper()
	poolConfig, err := pgxpool.ParseConfig(config.Postgres)
	if err != nil {
		t.Fatal(err)
	}
	poolConfig.MaxConns = cacheAsidePool
	app := cacheAside{token: config.Token, queryTime: config.QueryTime}
	if app.database, err = pgxpool.NewWithConfig(t.Context(), poolConfig); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(app.database.Close)
	if app.cache, err = rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{config.Redis}, DisableCache: true}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(app.cache.Close)

	routes := http.NewServeMux()
	if config.Endpoints == nil {
		config.Endpoints = []CacheAsideEndpoint{{"items", config.TTL, config.Lock}}
	}
	for _, endpoint := range config.Endpoints {
		route := app
		route.CacheAsideEndpoint = endpoint
		routes.HandleFunc("GET /"+endpoint.Name+"/{key}", route.serveItem)
	}
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

type cacheAside struct {
	CacheAsideEndpoint
	token     string
	queryTime time.Duration
	cache     rueidis.Client
	database  *pgxpool.Pool
}

func (a *cacheAside) serveItem(w http.ResponseWriter, r *http.Request) {
	if a.token != "" && r.Header.Get("Authorization") != "Bearer "+a.token {
		// As careless apps do, it quotes what it was sent.
		http.Error(w, "refused "+r.Header.Get("Authorization"), http.StatusUnauthorized)
		return
	}
	fetch := a.readThrough
	if a.Lock {
		fetch = a.readUnderLock
	}
	item, err := fetch(r.Context(), r.PathValue("key"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = io.WriteString(w, item)
}

func (a *cacheAside) cached(ctx context.Context, key string) (string, error) {
	return a.cache.Do(ctx, a.cache.B().Get().Key(a.noun()+":"+key).Build()).ToString()
}

func (a *cacheAside) readThrough(ctx context.Context, key string) (string, error) {
	item, err := a.cached(ctx, key)
	if !rueidis.IsRedisNil(err) {
		return item, err
	}
	if err := a.database.QueryRow(ctx, a.Query(), key, a.queryTime.Seconds()).Scan(&item); err != nil {
		return "", err
	}
	return item, a.cache.Do(ctx, a.cache.B().Set().Key(a.noun()+":"+key).Value(item).Px(a.TTL).Build()).Error()
}

func (a *cacheAside) readUnderLock(ctx context.Context, key string) (string, error) {
	lock, token := "lock:"+a.noun()+":"+key, rand.Text()
	for ; ; time.Sleep(lockPoll) {
		if item, err := a.cached(ctx, key); !rueidis.IsRedisNil(err) {
			return item, err
		}
		err := a.cache.Do(ctx, a.cache.B().Set().Key(lock).Value(token).Nx().Px(lockTTL).Build()).Error()
		if err == nil {
			break
		}
		if !rueidis.IsRedisNil(err) {
			return "", err
		}
	}
	defer unlock.Exec(context.WithoutCancel(ctx), a.cache, []string{lock}, []string{token})
	// This looks again, since the last holder may just have filled the key.
	return a.readThrough(ctx, key)
}
