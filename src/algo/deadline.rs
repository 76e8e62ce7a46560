//! The moment at which a search must stop.

use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug)]
pub struct Deadline(Instant);

impl Deadline {
    pub fn after(time: Duration) -> Self {
        // `Instant` overflows on a duration that means "never".
        const CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);
        Self(Instant::now() + time.min(CENTURY))
    }

    pub fn left(self) -> Duration {
        self.0.saturating_duration_since(Instant::now())
    }

    pub fn passed(self) -> bool {
        self.left().is_zero()
    }

    /// The moment at which `share` of the time that is left has gone.
    pub fn part(self, share: f64) -> Self {
        Self::after(self.left().mul_f64(share))
    }
}
