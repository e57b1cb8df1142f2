package store

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/redis/rueidis"
)

type redisConn struct{ client rueidis.Client }

var redisSwap = rueidis.NewLuaScript(`
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
return 1`)

func connectRedis(a Address) (conn, error) {
	option := rueidis.ClientOption{
		InitAddress:       []string{a.hostPort()},
		Username:          a.user,
		Password:          a.password,
		SelectDB:          a.database,
		Dialer:            net.Dialer{Timeout: replyTimeout},
		ConnWriteTimeout:  replyTimeout,
		ForceSingleClient: true, // never dial a host that the user did not name
		PipelineMultiplex: -1,   // one connection
		DisableCache:      true,
		DisableRetry:      true,
	}
	if a.kind.tls {
		option.TLSConfig = &tls.Config{ServerName: a.host}
	}
	client, err := rueidis.NewClient(option)
	if err != nil {
		return nil, redisError(err)
	}
	c := redisConn{client}
	// Only a cluster's node answers this. It would refuse most keys.
	if c.do(client.B().ClusterInfo().Build()).Error() == nil {
		c.close()
		return nil, refusal("it is a node of a Redis Cluster; name a standalone server")
	}
	return c, nil
}

// redisError adds the cure to the refusals that have a known one.
func redisError(err error) error {
	reply, ok := rueidis.IsRedisErr(err)
	if !ok {
		return err
	}
	// A server that does not know a command echoes it, password and all.
	text, _, _ := strings.Cut(reply.Error(), ", with args")
	switch code, _, _ := strings.Cut(text, " "); {
	case code == "NOAUTH":
		return refusal("it wants a password; add one, as in redis://:password@host")
	case code == "WRONGPASS":
		return refusal("it refused the user or password; correct them in the URL")
	case code == "NOPERM":
		return refusal(fmt.Sprintf("%s; allow this user GET, SET, PEXPIRE, DEL, EVAL and EVALSHA on %s*", text, namespace))
	case code == "READONLY":
		return refusal("it is a read-only replica; name the primary")
	case code == "OOM":
		return refusal("it is out of memory; raise its maxmemory, or use fewer keys")
	case strings.Contains(text, "DB index"):
		return refusal("it has no such database; end the URL with a lower number")
	}
	return errors.New(text)
}

func (c redisConn) do(command rueidis.Completed) rueidis.RedisResult {
	ctx, cancel := context.WithTimeout(context.Background(), replyTimeout)
	defer cancel()
	return c.client.Do(ctx, command)
}

func (c redisConn) get(name string) (item, error) {
	value, err := c.do(c.client.B().Get().Key(name).Build()).AsBytes()
	if rueidis.IsRedisNil(err) {
		return item{}, nil
	}
	return item{found: err == nil, value: value}, redisError(err)
}

func (c redisConn) set(name string, value []byte, ttl time.Duration) error {
	return redisError(c.do(c.client.B().Set().Key(name).Value(string(value)).Px(ttl).Build()).Error())
}

func (c redisConn) swap(name string, old item, value []byte, ttl time.Duration) (bool, error) {
	if !old.found {
		err := c.do(c.client.B().Set().Key(name).Value(string(value)).Nx().Px(ttl).Build()).Error()
		if rueidis.IsRedisNil(err) {
			return false, nil
		}
		return err == nil, redisError(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), replyTimeout)
	defer cancel()
	args := []string{string(old.value), string(value), strconv.FormatInt(ttl.Milliseconds(), 10)}
	swapped, err := redisSwap.Exec(ctx, c.client, []string{name}, args).AsBool()
	return swapped, redisError(err)
}

func (c redisConn) renew(names []string, ttl time.Duration) error {
	commands := make(rueidis.Commands, len(names))
	for i, name := range names {
		commands[i] = c.client.B().Pexpire().Key(name).Milliseconds(ttl.Milliseconds()).Build()
	}
	ctx, cancel := context.WithTimeout(context.Background(), replyTimeout)
	defer cancel()
	for _, reply := range c.client.DoMulti(ctx, commands...) {
		if err := reply.Error(); err != nil {
			return redisError(err)
		}
	}
	return nil
}

func (c redisConn) remove(names []string) error {
	return redisError(c.do(c.client.B().Del().Key(names...).Build()).Error())
}

func (c redisConn) evict(name string) (bool, error) {
	removed, err := c.do(c.client.B().Del().Key(name).Build()).AsInt64()
	if reply, ok := rueidis.IsRedisErr(err); ok && strings.HasPrefix(reply.Error(), "NOPERM") {
		return false, refusal("this user may not delete the key; allow it DEL")
	}
	return removed > 0, redisError(err)
}

// width stays below the size of the client's ring, where a caller could wait
// past its deadline.
func (redisConn) width() int { return 256 }

func (c redisConn) close() { c.client.Close() }
