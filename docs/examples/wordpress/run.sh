#!/usr/bin/env bash
# Sets up Debian's WordPress in a temporary folder, gates its plugin without and
# with a lock, and removes it all. It exits with 0 if the first fails, the second
# passes, and both counts equal MariaDB's own. Arguments go to `stampede run`.
#
#   sudo apt-get install wordpress php-fpm php-mysql mariadb-server nginx curl jq
#
# STAMPEDE is the program, and PORT the first of three loopback ports.
set -euo pipefail

PATH=$PATH:/usr/sbin
stampede=${STAMPEDE:-stampede}
web_port=${PORT:-18480}
tap_port=$((web_port + 1))
database_port=$((web_port + 2))
wordpress=/usr/share/wordpress
here=$(cd "$(dirname "$0")" && pwd)

die() {
	echo "run.sh: $*" >&2
	exit 2
}

for program in "$stampede" php nginx mariadb mariadbd mariadb-install-db curl jq; do
	command -v "$program" >/dev/null || die "$program is not installed; see the top of this script"
done
php_fpm=php-fpm$(php -r 'echo PHP_MAJOR_VERSION, ".", PHP_MINOR_VERSION;')
command -v "$php_fpm" >/dev/null || die "$php_fpm is not installed; see the top of this script"
[[ -d $wordpress ]] || die "$wordpress is missing; see the top of this script"
for port in "$web_port" "$tap_port" "$database_port"; do
	php -r 'exit(@stream_socket_server("tcp://127.0.0.1:$argv[1]") ? 0 : 1);' "$port" || die "port $port is in use; set PORT"
done

dir=$(mktemp -d)
servers=()
clean_up() {
	if ((${#servers[@]})); then
		kill "${servers[@]}" 2>/dev/null || true
		wait "${servers[@]}" || true
	fi
	rm -rf "$dir"
}
trap clean_up EXIT

# start NAME COMMAND... runs a server until the script ends.
start() {
	"${@:2}" >"$dir/$1.out" 2>&1 &
	servers+=($!)
}

# await NAME COMMAND... waits until the command succeeds.
await() {
	for _ in {1..300}; do
		"${@:2}" >/dev/null 2>&1 && return
		sleep 0.1
	done
	cat "$dir/$1.out" >&2
	die "$1 did not start"
}

sql() { mariadb --no-defaults --socket="$dir/mariadb.sock" --user=root "$@"; }

user=$(id -un)
password=$(php -r 'echo bin2hex(random_bytes(12));')

echo "Starting MariaDB, WordPress, php-fpm and nginx in $dir"
database=(--no-defaults --user="$user" --datadir="$dir/data" --innodb-log-file-size=8M --innodb-flush-log-at-trx-commit=0 --skip-name-resolve)
mariadb-install-db "${database[@]}" --auth-root-authentication-method=normal --skip-test-db >"$dir/install.out" 2>&1 ||
	die "$(cat "$dir/install.out")"
start mariadb mariadbd "${database[@]}" --socket="$dir/mariadb.sock" --bind-address=127.0.0.1 --port="$database_port" \
	--general-log --general-log-file="$dir/queries.log"
await mariadb sql -e 'SELECT 1'
sql -e "DROP USER IF EXISTS root@'127.0.0.1', root@'::1'; CREATE DATABASE wordpress;
	GRANT ALL ON wordpress.* TO wordpress@'127.0.0.1' IDENTIFIED BY '$password'"

# A copy, since Debian's own wp-config.php reads /etc/wordpress.
mkdir -p "$dir/site/wp-content/"{mu-plugins,plugins,themes}
cp -RL "$wordpress"/{*.php,wp-admin,wp-includes} "$dir/site"
cp "$here/bestsellers.php" "$dir/site/wp-content/mu-plugins"
cat >"$dir/site/wp-config.php" <<END
<?php
// The one change that the test needs: the site's database address is the tap's.
define('DB_HOST', defined('WP_INSTALLING') ? '127.0.0.1:$database_port' : '127.0.0.1:$tap_port');
define('DB_NAME', 'wordpress');
define('DB_USER', 'wordpress');
define('DB_PASSWORD', '$password');
define('WP_HOME', 'http://127.0.0.1:$web_port');
define('WP_SITEURL', WP_HOME);
define('DISABLE_WP_CRON', true);
define('WP_HTTP_BLOCK_EXTERNAL', true);
\$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
END
php -d error_reporting=E_ERROR -- "$dir/site" "$password" <<'END'
<?php
define('WP_INSTALLING', true);
function wp_new_blog_notification() {} // sends no mail
require "$argv[1]/wp-load.php";
require ABSPATH . 'wp-admin/includes/upgrade.php';
wp_install('Stampede', 'admin', 'admin@example.com', false, '', $argv[2]);
END

# Too few workers would cap the herd, as they do in production.
cat >"$dir/fpm.conf" <<END
error_log = $dir/php-fpm.out
[site]
user = $user
listen = $dir/fpm.sock
pm = static
pm.max_children = 50
php_admin_value[opcache.file_update_protection] = 0
END
start php-fpm "$php_fpm" --nodaemonize --allow-to-run-as-root --fpm-config "$dir/fpm.conf"
await php-fpm test -S "$dir/fpm.sock"

cat >"$dir/nginx.conf" <<END
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
	access_log off;
	client_body_temp_path body;
	fastcgi_temp_path fastcgi;
	proxy_temp_path proxy;
	scgi_temp_path scgi;
	uwsgi_temp_path uwsgi;
	server {
		listen 127.0.0.1:$web_port;
		location / {
			include /etc/nginx/fastcgi_params;
			fastcgi_param SCRIPT_FILENAME $dir/site/index.php;
			fastcgi_pass unix:$dir/fpm.sock;
		}
	}
}
END
start nginx nginx -p "$dir" -c nginx.conf -e stderr
await nginx curl --silent --noproxy '*' "http://127.0.0.1:$web_port/"

logged() { grep -c 'AS bestsellers' "$dir/queries.log" || true; }

# gate VARIANT CODE ARG... fails unless stampede exits with that code, and counts as MariaDB does.
gate() {
	local before code=0 counted ran
	sql wordpress -e "DELETE FROM wp_options WHERE option_name LIKE '%top_posts%'"
	before=$(logged)
	echo
	"$stampede" run --target "$1=http://127.0.0.1:$web_port/?bestsellers=$1" \
		--tap "127.0.0.1:$tap_port=mysql://127.0.0.1:$database_port" --origin-match bestsellers \
		--rate 20 --ttl 4s -z 20s --prime \
		--check 'verdict == protected' --check 'amplification <= 1.5' --out "$dir/$1" "${@:3}" || code=$?
	counted=$(jq '.runs[0].origin.calls' "$dir/$1/result.json")
	ran=$(($(logged) - before - 1)) # one was for --prime
	echo "$1: exit code $code (expected $2); the tap counted $counted calls, and MariaDB logged $ran"
	[[ $code == "$2" && $counted == "$ran" ]]
}

status=0
gate plain 1 "$@" || status=1
gate lock 0 "$@" || status=1
exit $status
