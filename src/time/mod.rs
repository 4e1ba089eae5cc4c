//! Times: how records spell them, and the clock on which they are compared and put into buckets.

mod clock;
mod moment;
mod packed;
mod prefix;
mod spelling;
#[cfg(test)]
mod tests;

pub use self::clock::{Bucket, Clock, LABEL_LENGTH, Label};
pub use self::moment::{Moment, month_number, written_offset};
pub use self::packed::PackedMoment;
pub use self::prefix::{TimePrefix, is_logged_time, logged_as_iso};
pub use self::spelling::MONTHS;
