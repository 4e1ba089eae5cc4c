//! Chao's estimate of how many distinct keys a sample has missed (Scandinavian Journal of Statistics, 1984).

/// Estimates the unseen keys of an input that is `scale` times its sample, from how many keys the sample has
/// `once` and `twice`. The estimate is right if the rare keys are equally likely, and is otherwise too low.
pub fn unseen_keys(once: f64, twice: f64, scale: f64) -> f64 {
    (once * once / (2.0 * (twice + 1.0))).min(most_unseen_keys(once, scale))
}

/// Returns an upper bound on the unseen keys: new keys cannot keep coming faster than they came in the sample.
pub fn most_unseen_keys(once: f64, scale: f64) -> f64 {
    once * (scale - 1.0)
}
