//! What is added up for each key: counts and exact sums.

mod amount;
mod bounds;
mod decimal;
mod row;
mod sum;

pub use self::amount::Amount;
pub use self::bounds::Bounds;
pub use self::decimal::Decimal;
pub use self::row::{ColumnStats, Row};
pub use self::sum::Sum;
