<?php
/**
 * Plugin Name: Bestsellers
 * Description: Keeps a slow query's answer in a transient. /?bestsellers=plain has no lock, and /?bestsellers=lock has one.
 */

const BESTSELLERS_TTL      = 4; // seconds
const BESTSELLERS_LOCK_TTL = 30;

// SLEEP stands in for a heavy report, and costs no processor time.
function bestsellers_query() {
	global $wpdb;
	return $wpdb->get_var( "SELECT COUNT(*) + SLEEP(1) AS bestsellers FROM $wpdb->posts" );
}

// The pattern of most plugins: every request that misses runs the query.
function bestsellers_plain() {
	$value = get_transient( 'top_posts' );
	if ( false === $value ) {
		$value = bestsellers_query();
		if ( null !== $value ) {
			set_transient( 'top_posts', $value, BESTSELLERS_TTL );
		}
	}
	return $value;
}

// Only one request can add the row. wp_cache_add() would do with a persistent
// object cache; without one, it reaches no other request.
function bestsellers_add_lock( $until ) {
	global $wpdb;
	$wpdb->query( $wpdb->prepare( "DELETE FROM $wpdb->options WHERE option_name = 'top_posts_lock' AND option_value < %d", time() ) );
	return 1 === $wpdb->query(
		$wpdb->prepare( "INSERT IGNORE INTO $wpdb->options (option_name, option_value, autoload) VALUES ('top_posts_lock', %d, 'no')", $until )
	);
}

// WordPress remembers a miss for the rest of the request.
function bestsellers_forget_miss() {
	wp_cache_delete( 'notoptions', 'options' );
	wp_cache_delete( '_transient_top_posts', 'options' );
	wp_cache_delete( '_transient_timeout_top_posts', 'options' );
}

function bestsellers_locked() {
	global $wpdb;
	while ( false === ( $value = get_transient( 'top_posts' ) ) ) {
		$until = time() + BESTSELLERS_LOCK_TTL;
		if ( bestsellers_add_lock( $until ) ) {
			// Look again: the last holder may just have filled the transient.
			bestsellers_forget_miss();
			$value = bestsellers_plain();
			$wpdb->delete( $wpdb->options, array( 'option_name' => 'top_posts_lock', 'option_value' => $until ) );
			break;
		}
		usleep( 100000 );
		bestsellers_forget_miss();
	}
	return $value;
}

add_action(
	'template_redirect',
	function () {
		if ( ! isset( $_GET['bestsellers'] ) ) {
			return;
		}
		$value = 'lock' === $_GET['bestsellers'] ? bestsellers_locked() : bestsellers_plain();
		wp_send_json( array( 'bestsellers' => $value ), null === $value ? 500 : 200 );
	},
	0
);
