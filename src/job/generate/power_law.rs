//! Draws ranks from `0..population` by inverting the continuous distribution.

use fastrand::Rng;

pub struct PowerLaw {
    population: u64,
    exponent: f64,
    span: f64,
}

impl PowerLaw {
    pub fn new(population: u64, skew: f64) -> Self {
        // The formula divides by zero at a skew of exactly 1, and is continuous around it.
        let exponent = if skew == 1.0 { 1e-9 } else { 1.0 - skew };
        Self { population, exponent, span: ((population as f64).ln_1p() * exponent).exp_m1() }
    }

    pub fn draw(&self, random: &mut Rng) -> u64 {
        let rank = ((random.f64() * self.span).ln_1p() / self.exponent).exp_m1();
        (rank as u64).min(self.population - 1)
    }
}
