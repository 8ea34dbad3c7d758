//! When a lease has run out.

use time::{Duration, OffsetDateTime};

/// No lease is longer, so one that ends further ahead was made by a wrong clock.
const LONGEST_LEASE: Duration = Duration::hours(2);

pub fn has_expired(until: OffsetDateTime, now: OffsetDateTime) -> bool {
    now >= until || until - now > LONGEST_LEASE
}
