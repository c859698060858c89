//! The tests that a store or a transport must pass. Each check prints its name, and panics if it fails.

mod bench;
mod bookkeeping;
mod events;
mod queue;
mod transports;

use std::time::Duration;

use bench::Bench;
pub use transports::{Broker, transport};

use super::{Server, TestDatabase};

/// Generous, since it only matters when a check fails.
const DEADLINE: Duration = Duration::from_secs(120);

async fn check(name: &str, check: impl Future<Output = ()>) {
    println!("conformance: {name}");
    tokio::time::timeout(DEADLINE, check).await.unwrap_or_else(|_| panic!("`{name}` did not end"));
}

/// Checks the contract of the [`store`](modulith_runtime::store) traits, each part on a new database.
pub async fn store<DB: TestDatabase>(server: &Server) {
    macro_rules! checks {
        ($($module:ident::$name:ident,)*) => {
            $(check(stringify!($name), Box::pin($module::$name(Bench::<DB>::new(server).await))).await;)*
        };
    }
    checks! {
        queue::a_read_takes_the_front_of_each_lane,
        queue::a_read_ends_at_its_size_among_small_and_large_events,
        queue::two_rows_of_one_event_do_not_stop_the_reads,
        queue::a_read_finds_requeued_rows_under_its_watermarks,
        queue::a_read_says_what_stands_before_and_behind_a_row,
        queue::no_write_changes_a_finished_row,
        queue::writes_can_be_repeated,
        queue::a_late_write_cannot_free_an_abandoned_row,
        queue::rows_are_promoted_when_due_and_in_the_given_lanes,
        queue::parked_keys_are_listed_and_unparked_a_page_at_a_time,
        queue::an_id_is_never_used_again,
        queue::no_write_changes_another_row_with_the_same_id,
        queue::only_retries_that_failed_in_the_future_are_reset,
        queue::many_held_keys_and_long_queues_are_told_apart,
        queue::keys_differ_by_case_accents_and_trailing_spaces,
        events::an_event_is_stored_once_with_a_row_for_each_interest,
        events::a_released_event_comes_after_all_others,
        events::a_backfill_holds_its_listener_and_puts_rows_in_their_events_order,
        events::only_events_that_nothing_needs_are_purged,
        bookkeeping::an_instance_stays_until_it_leaves_or_is_evicted,
        bookkeeping::a_document_is_swapped_only_from_its_revision,
        bookkeeping::the_inbox_keeps_what_was_committed_once,
        bookkeeping::a_calendar_turns_only_from_where_it_stands,
        bookkeeping::a_handler_completes_its_rows_in_every_mode,
        bookkeeping::rows_that_complete_together_are_found_and_purged_one_by_one,
        bookkeeping::what_waits_is_counted_up_to_the_cap,
        bookkeeping::samples_are_merged,
    }
}
