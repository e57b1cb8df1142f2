# Varnish in front of an origin on port 9000. This needs no root:
#   varnishd -j none -F -n /tmp/varnish-demo -a 127.0.0.1:8082 -f "$PWD/docs/examples/varnish.vcl"
vcl 4.1;

backend origin {
    .host = "127.0.0.1";
    .port = "9000";
}

# Varnish coalesces by default. These two paths show how that is lost.
sub vcl_backend_response {
    if (bereq.url ~ "^/unstored/") {
        set beresp.ttl = 0s;
    }
    if (bereq.url ~ "^/queued/") {
        set beresp.ttl = 0s;
        set beresp.grace = 0s;
        return (deliver);  # skips the built-in rule that lets such requests pass
    }
}
